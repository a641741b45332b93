package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
)

// embedBatch is the most texts in one request; some servers take no more.
const embedBatch = 32

// Embed returns a vector for each text, from the model's OpenAI-compatible
// /embeddings endpoint. It waits out an outage for the model's patience.
func (g *Gateway) Embed(ctx context.Context, model experiments.Model, texts []string) ([][]float32, error) {
	if model.API != experiments.OpenAIChat && model.API != experiments.OpenAIResponses {
		return nil, fatalf("the %s api has no embeddings; use a model on an OpenAI-compatible server", model.API)
	}
	e, err := g.endpoint(model)
	if err != nil {
		return nil, err
	}
	var vectors [][]float32
	for batch := range slices.Chunk(texts, embedBatch) {
		more, err := e.embedPatiently(ctx, batch, g.stall)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, more...)
	}
	return vectors, nil
}

func (e *endpoint) embedPatiently(ctx context.Context, texts []string, stall time.Duration) ([][]float32, error) {
	var tried attempts
	for {
		if err := e.awaitServer(ctx, &tried, func(string) {}); err != nil {
			return nil, err
		}
		began := time.Now()
		vectors, err := e.embed(ctx, texts, stall)
		if err == nil {
			e.server.answered(began)
			return vectors, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if _, ok := errors.AsType[*FatalError](err); ok {
			return nil, err
		}
		failed := &failure{cause: e.describe("no complete reply", err.Error()), transient: true}
		if reported, ok := errors.AsType[*protocol.ServerError](err); ok {
			failed = e.classify(reported)
			failed.transient = failed.transient && reported.Status != http.StatusNotImplemented
		}
		if failed.fix != "" || !failed.transient {
			failed.fix = cmp.Or(failed.fix, "check that the server offers embeddings, for texts of 512 tokens")
			return nil, failed.fatal()
		}
		if err := e.backOff(failed, &tried); err != nil {
			return nil, err
		}
	}
}

func (e *endpoint) embed(ctx context.Context, texts []string, limit time.Duration) ([][]float32, error) {
	request, err := json.Marshal(struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{e.model.ID, texts})
	if err != nil {
		return nil, err
	}
	release, err := e.server.acquire(ctx, e.model.Concurrency)
	if err != nil {
		return nil, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := e.send(ctx, http.MethodPost, "/embeddings", nil, [][]byte{request})
	if err != nil {
		return nil, err
	}
	defer closeBody(response)
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	return e.readVectors(body, len(texts))
}

// readVectors puts a reply's vectors in the order of the texts.
func (e *endpoint) readVectors(body []byte, want int) ([][]float32, error) {
	var answer struct {
		Data []struct {
			Index     int
			Embedding []float32
		}
	}
	err := json.Unmarshal(body, &answer)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, err // truncated, so worth a retry
	}
	if len(answer.Data) == 0 && gjson.GetBytes(body, "error").Exists() {
		return nil, protocol.ErrorInReply(gjson.ParseBytes(body))
	}
	vectors := make([][]float32, want)
	for _, item := range answer.Data {
		if item.Index >= 0 && item.Index < want {
			vectors[item.Index] = item.Embedding
		}
	}
	if err != nil || len(answer.Data) != want || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 }) {
		return nil, fatalf("%s; check that %q is an embedding model",
			e.describe(fmt.Sprintf("not %d vectors in the reply", want), string(body)), e.model.ID)
	}
	return vectors, nil
}
