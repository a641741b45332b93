package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ErrServerDied means that the ticket must go back to its last snapshot, since the model
// would otherwise be scored without its tool.
var ErrServerDied = errors.New("an MCP server died")

const (
	// The server's input and output are redirected to a TCP listener, which every kind of sandbox offers.
	serverScript = `exec 3<>"/dev/tcp/$1/$2" || exit; shift 2; exec "$@" <&3 >&3 3>&-`

	maxServerTools = 120 // some model servers take 128 in all
	exitWait       = 2 * time.Second
)

// mcpServer is a running MCP server.
type mcpServer struct {
	experiments.Server
	session *mcp.ClientSession
	end     context.CancelFunc
	ended   chan struct{}
	result  sandbox.Result // set once ended is closed
	runErr  error          // likewise
}

// startServers returns the tools of the arm's servers, and a function that ends the servers, even after an error.
func startServers(ctx context.Context, env Environment, arm experiments.Arm) (all []tool, stop func(), err error) {
	var started []*mcpServer
	stop = func() {
		for _, s := range started {
			s.stop()
		}
	}
	for _, declared := range arm.Toolbox.Servers {
		s := &mcpServer{Server: declared, ended: make(chan struct{})}
		listener, err := s.launch(ctx, env)
		if err != nil {
			return nil, stop, err
		}
		started = append(started, s)
		offered, err := s.connect(ctx, listener, arm.CommandTimeout)
		if err != nil {
			return nil, stop, errors.Join(fmt.Errorf("the MCP server %s did not start: %w", s.Name, s.explain(err)), ctx.Err())
		}
		all = append(all, offered...)
	}
	return all, stop, nil
}

// ServerTools starts the arm's servers to learn the names of their tools.
func ServerTools(ctx context.Context, env Environment, arm experiments.Arm) ([]string, error) {
	offered, stop, err := startServers(ctx, env, arm)
	stop()
	return lists.Map(offered, func(t tool) string { return t.Name }), err
}

func (s *mcpServer) launch(ctx context.Context, env Environment) (net.Listener, error) {
	listener, err := env.Listen(ctx, 0)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(listener.Addr().String())
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	command := sandbox.Command{Script: serverScript, Args: append([]string{host, port}, s.Command...), MaxOutput: keptOutput}
	for name, value := range s.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	ctx, s.end = context.WithCancel(ctx)
	go func() {
		s.result, s.runErr = env.Run(ctx, command)
		close(s.ended)
		_ = listener.Close() // a dead sandbox has closed it
	}()
	return listener, nil
}

// connect connects to the server and lists its tools. On a timeout the server is killed, which unblocks the wait.
func (s *mcpServer) connect(ctx context.Context, listener net.Listener, timeout time.Duration) (offered []tool, err error) {
	timer := awake.AfterFunc(timeout, s.end)
	defer func() {
		if !timer.Stop() {
			err = fmt.Errorf("it gave no answer within command_timeout (%s)", timeout)
		}
	}()
	conn, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.ended
		_ = conn.Close() // a child of the server may be holding the other end
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "nightlab", Version: "1"}, nil)
	if s.session, err = client.Connect(ctx, &mcp.IOTransport{Reader: conn, Writer: conn}, nil); err != nil {
		return nil, err
	}
	for described, err := range s.session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if len(offered) == maxServerTools {
			return nil, fmt.Errorf("it has over %d tools", maxServerTools)
		}
		t, err := s.tool(described)
		if err != nil {
			return nil, err
		}
		if _, err := toolNamed(offered, t.Name); err == nil {
			return nil, fmt.Errorf("two of its tools would be named %s", t.Name)
		}
		offered = append(offered, t)
	}
	if len(offered) == 0 {
		return nil, errors.New("it has no tools")
	}
	// A fixed order keeps the prompt cache valid after a restart.
	slices.SortFunc(offered, func(a, b tool) int { return strings.Compare(a.Name, b.Name) })
	return offered, nil
}

var invalidInName = regexp.MustCompile(`[^\w-]`)

func (s *mcpServer) tool(described *mcp.Tool) (tool, error) {
	schema, err := json.Marshal(described.InputSchema)
	name := fmt.Sprintf("%.64s", s.Prefix()+invalidInName.ReplaceAllString(described.Name, "_"))
	return tool{
		Tool: gateway.ToolWithSchema(name, described.Description, schema),
		run: func(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
			return s.call(ctx, sh.timeout, &mcp.CallToolParams{Name: described.Name, Arguments: json.RawMessage(arguments.Raw)})
		},
	}, err
}

// The SDK reports a closed connection with these codes, which no answer of a server has.
var closingCodes = []int64{-32003, -32004, -32005}

func (s *mcpServer) call(ctx context.Context, timeout time.Duration, params *mcp.CallToolParams) (sandbox.Result, error) {
	limited, cancel := awake.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := s.session.CallTool(limited, params)
	refused, answered := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return resultOf(answer)
	case ctx.Err() != nil:
		return sandbox.Result{}, ctx.Err()
	case limited.Err() != nil:
		return sandbox.Result{ExitCode: -1, TimedOut: true}, nil
	case answered && !slices.Contains(closingCodes, refused.Code):
		return refusal("%s", shorten(refused.Message)), nil
	}
	return sandbox.Result{}, fmt.Errorf("%w: %s, in a call of %s: %w", ErrServerDied, s.Name, params.Name, s.explain(err))
}

func resultOf(answer *mcp.CallToolResult) (result sandbox.Result, err error) {
	parts := lists.Map(answer.Content, textOf)
	if len(parts) == 0 && answer.StructuredContent != nil {
		structured, err := json.Marshal(answer.StructuredContent)
		if err != nil {
			return result, err
		}
		parts = []string{string(structured)}
	}
	result.Output = shorten(strings.Join(parts, "\n"))
	if answer.IsError {
		result.ExitCode = 1
	}
	return result, nil
}

func textOf(content mcp.Content) string {
	switch content := content.(type) {
	case *mcp.TextContent:
		return content.Text
	case *mcp.ResourceLink:
		return content.URI
	case *mcp.EmbeddedResource:
		if content.Resource != nil && content.Resource.Text != "" {
			return content.Resource.Text
		}
	}
	return "[content that is not text was left out]"
}

// shorten keeps as much of both ends as a command's output would.
func shorten(text string) string {
	const half = sandbox.DefaultMaxOutput / 2
	if len(text) <= 2*half {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:half], len(text)-2*half, text[len(text)-half:]), "")
}

// explain replaces a connection error with the process's exit code and output, if the process has ended.
func (s *mcpServer) explain(err error) error {
	select {
	case <-s.ended:
		if s.runErr == nil {
			return errors.New(strings.TrimSpace(fmt.Sprintf("it ended with exit code %d\n%s", s.result.ExitCode, tail(s.result.Output))))
		}
	case <-time.After(exitWait):
	}
	return err
}

func (s *mcpServer) stop() {
	s.end()
	<-s.ended
	if s.session != nil {
		_ = s.session.Close() // its connection is gone
	}
}
