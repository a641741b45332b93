package calltext

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// maxEncodings is how many times over arguments may be encoded as a JSON string.
const maxEncodings = 3

// Object reads a call's arguments as a JSON object. It makes only unambiguous repairs, and never completes truncated text.
func Object(text string) (object string, ok bool) {
	for range maxEncodings {
		if text = unfenced(text); text == "" || text == "null" {
			return "{}", true
		}
		if text[0] != '"' || !json.Valid([]byte(text)) {
			return soleObject(text)
		}
		text = gjson.Parse(text).Str
	}
	return "", false
}

// soleObject reads one object, ignoring the empty objects and repeats that streams add.
func soleObject(text string) (string, bool) {
	object := "{}"
	for text != "" {
		next, rest, ok := cutJSON(text)
		if !ok || next[0] != '{' || object != "{}" && next != "{}" && next != object {
			return "", false
		}
		if next != "{}" {
			object = next
		}
		text = strings.TrimSpace(rest)
	}
	return object, true
}

// cutJSON takes an object or array off the front of text. It escapes control
// characters in strings, and drops a comma that comes before a closing bracket.
func cutJSON(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return "", "", false
	}
	var out []byte
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\' && i+1 < len(text):
			out = append(out, c)
			i++
		case c == '"':
			inString = !inString
		case inString && c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
			continue
		case inString:
		case c == ',' && closesNext(text[i+1:]):
			continue
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if out = append(out, text[i]); depth == 0 {
			return string(out), text[i+1:], json.Valid(out)
		}
	}
	return "", "", false
}

func closesNext(text string) bool {
	text = strings.TrimLeft(text, space)
	return strings.HasPrefix(text, "}") || strings.HasPrefix(text, "]")
}

// Member is a name and a value, in JSON, of an object.
type Member struct{ Name, Value string }

// Join makes an object of members.
func Join(members []Member) string {
	parts := make([]string, len(members))
	for i, member := range members {
		parts[i] = rawjson.Encode(member.Name) + ":" + member.Value
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// FromObject reads a call given as an object with a tool's name and its arguments.
func FromObject(object gjson.Result) (Call, bool) {
	if function := object.Get("function"); function.IsObject() {
		object = function
	}
	var names, arguments []gjson.Result
	for key, value := range object.ForEach {
		switch key.Str {
		case "name", "tool", "function":
			names = append(names, value)
		case "arguments", "parameters", "input", "args":
			arguments = append(arguments, value)
		case "id", "type":
		default: // it is something else, such as a tool's description
			return Call{}, false
		}
	}
	if len(names) != 1 || len(arguments) != 1 || names[0].Str == "" {
		return Call{}, false
	}
	return Call{Tool: names[0].Str, Arguments: arguments[0].String()}, true
}
