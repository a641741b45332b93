package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

const probeTime = 10 * time.Second

// Probe checks, without calling the model, that its server is up, accepts the key, and has a large enough context.
func (g *Gateway) Probe(ctx context.Context, model experiments.Model) error {
	if err := g.reach(ctx, model); err != nil {
		return err
	}
	_, err := g.ContextSize(ctx, model)
	return err
}

func (g *Gateway) reach(ctx context.Context, model experiments.Model) error {
	e, err := g.endpoint(model)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	response, err := e.send(limited, http.MethodGet, "/models", nil, nil)
	if err == nil {
		defer closeBody(response)
		e.recognize(readList(response.Body))
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	reported, answered := errors.AsType[*protocol.ServerError](err)
	if !answered {
		return fatalf("%s; start the server, or correct the model's url", e.describe("no answer", err.Error()))
	}
	// A key may be allowed to call a model yet not to list them, and many servers have no list.
	if reported.Status != http.StatusForbidden && rejectsKey(reported) || isRedirect(reported.Status) {
		return e.classify(reported).fatal()
	}
	return nil
}

const (
	// minContext is the smallest context that holds a ticket and one long command output.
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

// local returns the kind of the model's server. It is zero unless the provider's name or a Probe has identified it.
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

// recognize identifies a server that has no provider name, from its list of models.
func (e *endpoint) recognize(list gjson.Result) {
	for _, owner := range list.Get("data.#.owned_by").Array() {
		for _, kind := range providers.Locals {
			if kind.OwnedBy == owner.Str {
				e.server.provider.Store(&kind.Provider)
			}
		}
	}
}

// load has the server load the model. It queues like a request, since loading one model may unload another that is in use.
func (e *endpoint) load(ctx context.Context) error {
	path := e.local().LoadPath
	if path == "" {
		return nil
	}
	release, err := e.server.acquire(ctx, e.model.Concurrency)
	if err != nil {
		return err
	}
	defer release()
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

// askLocal returns an empty result on failure. A reverse proxy may hide these paths, and a
// real outage will show in the model's requests.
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
	text, _ := io.ReadAll(io.LimitReader(body, maxListBytes)) // a partial body is parsed as far as it goes
	return gjson.ParseBytes(text)
}

// refuseContext returns a failure if the served context is known and too small. The user's context_tokens overrides the minimum.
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
