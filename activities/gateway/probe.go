package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
)

const probeTime = 10 * time.Second

// Probe checks, without calling the model, that its server is there, takes the key, and has a context for agent work.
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
