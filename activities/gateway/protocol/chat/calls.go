package chat

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// callParts gathers one call from the pieces of a stream.
type callParts struct {
	id, name  string
	arguments strings.Builder
	restated  strings.Builder // the arguments, for a server whose pieces each repeat all that came before
	asObject  bool
	extra     rawjson.Object
}

// partsFor finds the call that a piece continues, or begins one.
func (r *replyReader) partsFor(piece gjson.Result, partial bool) *callParts {
	index := piece.Get("index").Int()
	parts := r.byIndex[index]
	if parts == nil || !partial || parts.endsBefore(piece) {
		parts = &callParts{}
		r.byIndex[index] = parts
		r.calls = append(r.calls, parts)
	}
	return parts
}

// endsBefore reports whether a piece with this call's index begins a new call. No single field can tell: servers give every call
// the same index or none, repeat the name in each piece, reuse an id, or make up a new id for each piece.
func (p *callParts) endsBefore(piece gjson.Result) bool {
	id, name, next := piece.Get("id").Str, piece.Get("function.name").Str, piece.Get("function.arguments").String()
	if name == "" || p.name == "" {
		return false
	}
	sofar := strings.TrimSpace(p.arguments.String())
	whole := strings.HasSuffix(sofar, "}") && rawjson.IsObject(sofar)
	opens := strings.HasPrefix(strings.TrimSpace(next), "{")
	switch {
	case id != "" && id != p.id:
		return whole || name != p.name || next == "" || opens && sofar != ""
	case name != p.name:
		return whole
	}
	return whole && sofar != "{}" && (p.id == "" || opens && next != sofar)
}

func (p *callParts) add(piece gjson.Result) {
	if !piece.IsObject() {
		return
	}
	for key, value := range piece.ForEach {
		switch key.Str {
		case "index", "type":
		case "id":
			p.id = cmp.Or(p.id, value.String())
		case "function":
			p.addFunction(value)
		default:
			p.extra.Join(key.Str, value)
		}
	}
}

func (p *callParts) addFunction(function gjson.Result) {
	if name := function.Get("name").Str; name != p.name {
		p.name += name
	}
	arguments := function.Get("arguments")
	piece := arguments.String() // an object in place of a string gives its JSON
	p.asObject = p.asObject || arguments.IsObject()
	p.arguments.WriteString(piece)
	if strings.HasPrefix(piece, p.restated.String()) {
		p.restated.Reset()
	}
	p.restated.WriteString(piece)
}

func (p *callParts) call() (call transcript.Call) {
	call = transcript.Call{ID: p.id, Tool: p.name, Arguments: p.arguments.String()}
	if p.asObject {
		call.Fault = transcript.BadEncoding
	}
	if restated := p.restated.String(); restated != call.Arguments && !rawjson.IsObject(call.Arguments) && rawjson.IsObject(restated) {
		call.Arguments, call.Fault = restated, transcript.BadEncoding
	}
	call.Extra = p.extra.Compact()
	return call
}
