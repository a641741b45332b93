package wire

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
)

// Edit is all that the gateway changes in a request. A zero value keeps the agent's own.
type Edit struct {
	Model     string
	MaxTokens int
	Effort    string                 // for where the agent's own would override the request's
	Allows    func(tool string) bool // nil allows all
	WebTools  bool                   // keep the tools that the provider runs
	Insert    map[int][]string       // items to put before a position of the history
}

// Edited is a request on its way to the model.
type Edited struct {
	Settings []byte   // an object of every field but the history
	History  []byte   // that field, with its name
	Tools    []string // the names of those that it offers
}

// serverSide are the fields that make a provider reach out by itself.
var serverSide = []string{"web_search_options", "search_parameters", "plugins", "mcp_servers", "container"}

// clientSide matches the types of tool that the agent runs. Any other is taken to be the provider's.
var clientSide = regexp.MustCompile(`^(|function|custom|namespace|local_shell|apply_patch|(bash|text_editor|computer|memory|tool_search)(_\w+)?)$`)

func (r *Request) offered() toolSieve {
	sieve := toolSieve{Edit: Edit{WebTools: true}}
	sieve.filter(r.fields["tools"], 0)
	for _, it := range r.items {
		sieve.item(it)
	}
	return sieve
}

// Apply encodes the request with the edit made.
func (r *Request) Apply(edit Edit) Edited {
	fields, sieve := objectOf(r.fields), toolSieve{Edit: edit}
	r.force(fields, edit)
	if tools := r.fields["tools"]; tools.IsArray() {
		fields["tools"] = sieve.filter(tools, 0)
	}
	history := make([]string, 0, len(r.items))
	for i := 0; i <= len(r.items); i++ {
		for _, added := range edit.Insert[i] {
			history = r.Dialect.insert(history, added)
		}
		if i < len(r.items) {
			history = append(history, sieve.item(r.items[i]))
		}
	}
	// Servers refuse an empty list of tools, and a choice of one that is not there.
	if fields["tools"] == "[]" {
		delete(fields, "tools")
	}
	if choice := r.fields["tool_choice"]; len(sieve.kept) == 0 || toolName(choice) != "" && !sieve.allows(toolName(choice)) {
		delete(fields, "tool_choice")
	}
	return Edited{Settings: []byte(fields.encode()), History: []byte(quote(r.Dialect.historyField()) + ":" + list(history)), Tools: sieve.kept}
}

func (r *Request) force(fields object, edit Edit) {
	fields["model"] = quote(cmp.Or(edit.Model, r.Model()))
	delete(fields, "models") // OpenRouter's stand-ins for the model
	if !edit.WebTools {
		for _, name := range serverSide {
			delete(fields, name)
		}
	}
	if edit.MaxTokens > 0 {
		name := "max_tokens"
		if r.Dialect == Responses {
			name = "max_output_tokens"
		} else if fields["max_completion_tokens"] != "" {
			delete(fields, name)
			name = "max_completion_tokens"
		}
		fields[name] = strconv.Itoa(edit.MaxTokens)
	}
	if r.Dialect == Chat && r.Stream {
		fields["stream_options"] = with(fields["stream_options"], "include_usage", "true")
	}
	if edit.Effort != "" {
		delete(fields, "thinking") // it may hold a budget, which does not go with an effort
	}
}

// maxNamespaces is how deep tools may be grouped. Codex goes one deep.
const maxNamespaces = 8

// toolSieve takes tools out of a request, and names those that it leaves.
type toolSieve struct {
	Edit
	kept, freeform []string
}

func toolName(tool gjson.Result) string {
	return cmp.Or(tool.Get("name").Str, tool.Get("function.name").Str, tool.Get("custom.name").Str)
}

func (s *toolSieve) allows(name string) bool { return s.Allows == nil || s.Allows(name) }

// item edits what agents set within the history: Claude Code its effort, and Codex its tools.
func (s *toolSieve) item(it item) string {
	if s.Effort != "" && it.isSystem() && gjson.Get(it.raw, "output_config.effort").Exists() {
		return with(it.raw, "output_config", with(gjson.Get(it.raw, "output_config").Raw, "effort", quote(s.Effort)))
	}
	if it.kind != "additional_tools" && it.kind != "tool_search_output" {
		return it.raw
	}
	return with(it.raw, "tools", s.filter(gjson.Get(it.raw, "tools"), 0))
}

func (s *toolSieve) filter(tools gjson.Result, depth int) string {
	var kept []string
	for _, tool := range tools.Array() {
		kind := tool.Get("type").Str
		switch name := cmp.Or(toolName(tool), kind); {
		case !s.WebTools && !clientSide.MatchString(kind) || depth > maxNamespaces:
		case kind == "namespace":
			if inner := s.filter(tool.Get("tools"), depth+1); inner != "[]" {
				kept = append(kept, with(tool.Raw, "tools", inner))
			}
		case s.allows(name):
			kept, s.kept = append(kept, tool.Raw), append(s.kept, name)
			if kind == "custom" {
				s.freeform = append(s.freeform, name)
			}
		}
	}
	return list(kept)
}
