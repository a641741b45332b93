package gateway

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Anthropic binds a thinking block to all that came before it, and refuses one whose
// history a trim or a rule has changed. It can be asked to drop such blocks instead.
const bindingBeta = "thinking-binding-controls-2026-08-01"

// droppingBoundThinking takes a request's settings, as an object with no closing brace.
func droppingBoundThinking(settings []byte) ([]byte, error) {
	whole, err := sjson.SetBytes(append(slices.Clone(settings), '}'), "thinking.block_binding.prefix_mismatch_behavior", "drop_block")
	if err == nil && !gjson.GetBytes(whole, "thinking.type").Exists() {
		whole, err = sjson.SetBytes(whole, "thinking.type", "adaptive")
	}
	if err != nil {
		return nil, err
	}
	return whole[:len(whole)-1], nil
}

func addBindingBeta(header http.Header) {
	betas := header.Values("Anthropic-Beta")
	if !strings.Contains(strings.Join(betas, ","), bindingBeta) {
		header.Set("Anthropic-Beta", strings.Join(append(slices.Clone(betas), bindingBeta), ","))
	}
}
