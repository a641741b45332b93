package gateway

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/calltext"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// nameNoise matches the namespaces, counters and channel tokens that servers leave on a tool's name.
var nameNoise = regexp.MustCompile(`(?s)^(?:to=)?(?:functions?|tools?|default_api)[.:/]|(?::\d+|<\|.*)$`)

// findTool finds the tool that a possibly garbled name refers to.
func findTool(tools []Tool, name string) (Tool, bool) {
	i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name })
	if i < 0 {
		bare := strings.ToLower(strings.TrimSpace(nameNoise.ReplaceAllString(strings.TrimSpace(name), "")))
		// A name that was repeated in every chunk may arrive concatenated with itself.
		i = slices.IndexFunc(tools, func(tool Tool) bool {
			return bare != "" && strings.ReplaceAll(bare, strings.ToLower(tool.Name), "") == ""
		})
	}
	if i < 0 {
		return Tool{}, false
	}
	return tools[i], true
}

// repair converts arguments to the form that the tool takes, and returns the fault that it
// corrected, if any. If it cannot, problem says why.
func (t Tool) repair(written string) (arguments string, fault transcript.Fault, problem string) {
	arguments, ok := t.object(written)
	if !ok {
		return "", transcript.BadEncoding, "its arguments are not a valid JSON object"
	}
	if arguments != strings.TrimSpace(written) {
		fault = transcript.BadEncoding
	}
	var members []calltext.Member
	var retyped bool
	for _, p := range t.Parameters {
		given, problem := p.find(arguments)
		value := given.Raw
		if problem == "" {
			value, problem = p.repair(given)
		}
		if problem != "" {
			return "", transcript.BadArgument, fmt.Sprintf("the argument %q %s", p.Name, problem)
		}
		retyped = retyped || given.Type != gjson.Null && value != given.Raw
		if value != "" {
			members = append(members, calltext.Member{Name: p.Name, Value: value})
		}
	}
	if retyped {
		return calltext.Join(members), cmp.Or(fault, transcript.BadArgument), ""
	}
	return arguments, fault, ""
}

// object reads the arguments, and unwraps them if the model sent a whole call of this tool instead.
func (t Tool) object(written string) (string, bool) {
	arguments, ok := calltext.Object(written)
	if call, wrapped := calltext.FromObject(gjson.Parse(arguments)); wrapped && call.Tool == t.Name {
		return calltext.Object(call.Arguments)
	}
	return arguments, ok
}

func (p Parameter) find(arguments string) (given gjson.Result, problem string) {
	for name, value := range gjson.Parse(arguments).ForEach {
		if name.Str != p.Name {
			continue
		}
		if given.Exists() && value.Raw != given.Raw {
			return given, "is given twice"
		}
		given = value
	}
	return given, ""
}

// repair returns a value as JSON of the parameter's type, or "" if there is no value.
func (p Parameter) repair(given gjson.Result) (value, problem string) {
	switch {
	case p.schema != "" && given.Exists():
		return p.unquoted(given), ""
	case given.Type == gjson.Null || p.Integer && given.String() == "":
		if !p.Optional {
			return "", "is missing"
		}
		return "", ""
	case p.Integer:
		number, err := strconv.ParseFloat(strings.TrimSpace(given.String()), 64)
		if err != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
			return "", "must be a whole number"
		}
		return strconv.Itoa(int(number)), ""
	case given.Type == gjson.JSON:
		return "", "must be a string"
	case given.Type != gjson.String: // servers that read XML calls take 42 for a number
		return rawjson.Encode(given.Raw), ""
	case strings.ContainsRune(given.Str, 0):
		return "", "holds a NUL character"
	}
	return given.Raw, ""
}
