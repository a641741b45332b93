package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/scriptserver"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// endpoint is a model, with all that it takes to reach it. It serves one conversation.
type endpoint struct {
	model       experiments.Model
	base, query string // of its url
	credentials credentials
	protocol    protocol.Protocol
	source      protocol.Source
	server      *server

	sentBytes    int // of the latest request
	boundThrough int // the server has refused the thinking in so many items of the history
}

func (g *Gateway) endpoint(model experiments.Model) (e *endpoint, err error) {
	e = &endpoint{model: model, protocol: protocols.Of(model.API)}
	if e.protocol == nil {
		return nil, fatalf("unknown model api %q; use one of %v, or %s", model.API, lists.Map(protocols.All(), protocol.Protocol.API), experiments.Scripted)
	}
	if e.credentials, err = readCredentials(model); err != nil {
		return nil, err
	}
	if model.API == experiments.Scripted {
		e.base = "http://scripted"
		e.server, err = g.server(serverKey{address: model.Script}, func() (http.RoundTripper, error) {
			script, err := scriptserver.Parse("the model's script", []byte(model.Script))
			return inProcess{script}, err
		})
		return e, err
	}
	e.base, e.query, _ = strings.Cut(model.URL, "?")
	e.base = strings.TrimRight(e.base, "/")
	e.server, err = g.server(serverKey{e.base, model.ID}, func() (http.RoundTripper, error) { return g.transport, nil })
	return e, err
}

func (e *endpoint) inProcess() bool {
	_, ok := e.server.transport.(inProcess)
	return ok
}

// send returns a successful response from a path below the model's url; any other is a *protocol.ServerError.
func (e *endpoint) send(ctx context.Context, method, path string, header http.Header, body [][]byte) (*http.Response, error) {
	return e.sendTo(ctx, method, e.base+path, header, body)
}

func (e *endpoint) sendTo(ctx context.Context, method, address string, header http.Header, body [][]byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = e.query
	if len(body) > 0 {
		setBody(request, body)
	}
	e.setHeaders(request.Header, header)
	response, err := e.server.transport.RoundTrip(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer closeBody(response)
	text, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if err != nil {
		text = fmt.Appendf(text, " (%v)", err)
	}
	return nil, &protocol.ServerError{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// setHeaders lets the user's headers replace the request's own, and those the protocol's. Lists of betas add up.
func (e *endpoint) setHeaders(header, own http.Header) {
	header.Set("User-Agent", "nightlab")
	key, custom := e.credentials()
	if e.model.Provider == experiments.Azure && key != "" {
		header.Set("Api-Key", key)
		key = ""
	}
	e.protocol.SetHeaders(header, key)
	for _, more := range []http.Header{own, custom} {
		for name, values := range more {
			if strings.HasSuffix(name, "-Beta") {
				values = []string{joinBetas(slices.Concat(header[name], values))}
			}
			header[name] = values
		}
	}
}

func joinBetas(values []string) string {
	betas := strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
	slices.Sort(betas)
	return strings.Join(slices.Compact(betas), ",")
}

// setBody sends the pieces without copying them into one.
func setBody(request *http.Request, pieces [][]byte) {
	body := func() io.ReadCloser { return io.NopCloser(new(net.Buffers(slices.Clone(pieces)))) }
	request.Body = body()
	request.GetBody = func() (io.ReadCloser, error) { return body(), nil }
	request.Header.Set("Content-Type", "application/json")
	request.ContentLength = int64(sizeOf(pieces))
}

func sizeOf(pieces [][]byte) (size int) {
	for _, piece := range pieces {
		size += len(piece)
	}
	return size
}

// closeBody drops the error, since all that was wanted has been read.
func closeBody(response *http.Response) { _ = response.Body.Close() }
