package gateway

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

const (
	// minContext is the least in which an agent can hold its ticket and one long output of a command.
	minContext = 8192
	// loadTime allows for a local server that reads a large model from a slow disk.
	loadTime = 5 * time.Minute

	maxListBytes = 8 << 20
)

// ContextSize is the most tokens that a conversation with the model can hold, or 0 if
// that is unknown. A local server is asked, and one too small for agent work is a *FatalError.
func (g *Gateway) ContextSize(ctx context.Context, model experiments.Model) (int, error) {
	e, err := g.endpoint(model)
	if err != nil {
		return 0, err
	}
	if err := e.load(ctx); err != nil {
		return 0, err
	}
	served := e.servedContext(ctx)
	if failed := e.refuseContext(served); failed != nil {
		return 0, failed.fatal()
	}
	return cmp.Or(model.ContextSize(), served), ctx.Err()
}

// local is the kind of the model's server. It is zero unless the short name or a Probe has told.
func (e *endpoint) local() providers.Local {
	name := e.model.Provider
	if found := e.server.provider.Load(); name == "" && found != nil {
		name = *found
	}
	for _, kind := range providers.Locals {
		if kind.Provider == name {
			return kind
		}
	}
	return providers.Local{}
}

// recognize notes the kind of a server that has no short name, from its list of models.
func (e *endpoint) recognize(list gjson.Result) {
	for _, owner := range list.Get("data.#.owned_by").Array() {
		for _, kind := range providers.Locals {
			if kind.OwnedBy == owner.Str {
				e.server.provider.Store(&kind.Provider)
			}
		}
	}
}

// load waits its turn, since loading one model may unload another that is at work.
func (e *endpoint) load(ctx context.Context) error {
	path := e.local().LoadPath
	if path == "" {
		return nil
	}
	leave, err := e.server.enter(ctx, e.model.Concurrency)
	if err != nil {
		return err
	}
	defer leave()
	e.askLocal(ctx, http.MethodPost, path, [][]byte{[]byte(`{"model":` + rawjson.Encode(e.model.ID) + "}")})
	return nil
}

// servedContext is 0 if the server does not say.
func (e *endpoint) servedContext(ctx context.Context) int {
	kind := e.local()
	if kind.SizePath == "" {
		return 0
	}
	said := e.askLocal(ctx, http.MethodGet, kind.SizePath, nil)
	if kind.Models == "" {
		return int(said.Get(kind.Size).Int())
	}
	untagged := func(name string) string { return strings.TrimSuffix(strings.ToLower(name), ":latest") }
	for _, listed := range said.Get(kind.Models).Array() {
		if untagged(listed.Get(kind.Name).Str) == untagged(e.model.ID) {
			return int(listed.Get(kind.Size).Int())
		}
	}
	return 0
}

// askLocal gives nothing for a failure: a proxy may hide the server's own paths, and the model's requests will meet any real trouble.
func (e *endpoint) askLocal(ctx context.Context, method, path string, body [][]byte) gjson.Result {
	ctx, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	response, err := e.sendTo(ctx, method, strings.TrimSuffix(e.base, "/v1")+path, nil, body)
	if err != nil {
		return gjson.Result{}
	}
	defer closeBody(response)
	return readList(response.Body)
}

func readList(body io.Reader) gjson.Result {
	text, _ := io.ReadAll(io.LimitReader(body, maxListBytes)) // what came of it is read
	return gjson.ParseBytes(text)
}

// refuseContext is nil for a context that is large enough, or unknown. The user's context_tokens replaces the least size.
func (e *endpoint) refuseContext(served int) *failure {
	least := cmp.Or(e.model.ContextTokens, minContext)
	if served <= 0 || served >= least {
		return nil
	}
	return &failure{
		cause: fmt.Sprintf("the server at %s gives %s a context of %d tokens, and agent work here needs at least %d", e.host(), e.model.ID, served, least),
		fix:   fmt.Sprintf("%s; or, to run in so little, add `context_tokens: %d` to the model", e.local().Fix, served),
	}
}
