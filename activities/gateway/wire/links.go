package wire

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxBlockDepth is twice the depth of a picture in a document in a tool's result.
const maxBlockDepth = 16

var scheme = regexp.MustCompile(`^\s*[A-Za-z][\w+.-]{0,30}:`)

// CheckLinks refuses a picture or file that the provider would have to fetch. Its error is for the agent's eyes.
func (r *Request) CheckLinks() error {
	for _, it := range r.Items {
		if link := linkIn(gjson.Parse(it.Raw), 0); link != "" {
			return fmt.Errorf("nightlab refuses the URL %.100q, which the provider would fetch; send the content itself, or set web_tools on the agent", link)
		}
	}
	return nil
}

// linkIn follows only the fields that hold blocks, so a URL in text or in a call's arguments is none.
func linkIn(block gjson.Result, depth int) (link string) {
	if depth > maxBlockDepth || block.Type != gjson.JSON {
		return ""
	}
	for key, value := range block.ForEach {
		switch name := key.Str; {
		case name == "url" || name == "file_data" || strings.HasSuffix(name, "_url"):
			if found := scheme.FindString(value.Str); found != "" && !strings.EqualFold(strings.TrimSpace(found), "data:") {
				return value.Str
			}
			link = linkIn(value, depth+1)
		case block.IsArray() || name == "content" || name == "output" || name == "source" || name == "file":
			link = linkIn(value, depth+1)
		}
		if link != "" {
			break
		}
	}
	return link
}
