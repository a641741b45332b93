package calltext

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Write gives a call, whose arguments are a JSON object, as text that Read takes
// back. Values go between tags as they are, since small models fail at escaping
// code; a call that tags cannot hold is given in JSON.
func Write(call Call) string {
	var text strings.Builder
	var members []Member
	fmt.Fprintf(&text, "<function=%s>\n", call.Tool)
	for name, argument := range gjson.Parse(call.Arguments).ForEach {
		value := argument.String()
		if argument.Type == gjson.Null {
			continue
		}
		members = append(members, Member{name.Str, rawjson.Encode(value)})
		if strings.Contains(value, "\n") {
			value = "\n" + value + "\n"
		}
		fmt.Fprintf(&text, "<parameter=%s>%s</parameter>\n", name.Str, value)
	}
	text.WriteString("</function>")
	if back := readCalls(text.String()); len(back) == 1 && back[0] == (Call{call.Tool, Join(members)}) {
		return text.String()
	}
	return "<tool_call>" + Join([]Member{{"name", rawjson.Encode(call.Tool)}, {"arguments", call.Arguments}}) + "</tool_call>"
}
