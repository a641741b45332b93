package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/scriptserver"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// endpoint is a model with its address, credentials and protocol. It serves one conversation.
type endpoint struct {
	model       experiments.Model
	base, query string // the two parts of the model's url
	credentials credentials
	protocol    protocol.Protocol
	source      protocol.Source
	server      *server

	sentBytes    int // of the latest request
	boundThrough int // the server has refused the thinking in this many leading items of the history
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

// setHeaders sets the protocol's headers, then the request's own, then the user's. Later ones win, but lists of betas are merged.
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

// closeBody ignores the error, since the body has already been read.
func closeBody(response *http.Response) { _ = response.Body.Close() }

// credentials are a model's key and custom headers. They are kept in a closure, so that neither fmt nor a logger can print them.
type credentials func() (key string, headers http.Header)

func readCredentials(model experiments.Model) (credentials, error) {
	key, err := readVariable(model.KeyEnv, "key", "remove key_env if the server needs no key")
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, variable := range model.HeaderVariables() {
		if values[variable], err = readVariable(variable, "header", "remove the header"); err != nil {
			return nil, err
		}
	}
	headers := http.Header{}
	for name, value := range model.Headers {
		headers.Set(name, os.Expand(value, func(variable string) string { return values[variable] }))
	}
	return func() (string, http.Header) { return key, headers }, nil
}

// readVariable returns "" if variable is "". Its errors say what the variable holds, and suggest otherFix.
func readVariable(variable, holds, otherFix string) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if variable != "" && value == "" {
		return "", fatalf("the model's %s variable %s is not set; export it, or %s", holds, variable, otherFix)
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return "", fatalf("the %s in %s holds a line break or another control character; export it again as one line", holds, variable)
	}
	secrets.AddVariables(variable)
	return value, nil
}

// A shorter key is a placeholder, such as "x" or "ollama", and could occur in any message.
const shortestEchoedKey = 8

// redact removes the key and the header variables from a server's message, even values too simple for the general masking.
func (e *endpoint) redact(text string) string {
	for _, variable := range append(e.model.HeaderVariables(), e.model.KeyEnv) {
		if value := strings.TrimSpace(os.Getenv(variable)); len(value) >= shortestEchoedKey {
			escaped := strings.ReplaceAll(value, "/", `\/`) // as some JSON encoders write it
			text = strings.NewReplacer(value, "[key]", escaped, "[key]").Replace(text)
		}
	}
	return secrets.MaskText(text)
}
