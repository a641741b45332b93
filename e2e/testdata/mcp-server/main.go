// Command mcp-server is a small MCP server, with a tool for each way that a call can go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Numbers []int `json:"numbers,omitempty"`
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "calc", Version: "1"}, nil)
	for name, answer := range map[string]func(context.Context, arguments) (string, error){
		"add":   add,
		"flood": func(context.Context, arguments) (string, error) { return strings.Repeat("x", 1<<20), nil },
		"hang":  func(ctx context.Context, _ arguments) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		"die":   func(context.Context, arguments) (string, error) { log.Fatal("out of luck"); return "", nil },
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, given arguments) (*mcp.CallToolResult, any, error) {
			text, err := answer(ctx, given)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

// add also writes the sum to the file that SUM_FILE names.
func add(_ context.Context, given arguments) (string, error) {
	sum := 0
	for _, n := range given.Numbers {
		sum += n
	}
	return fmt.Sprint(sum), os.WriteFile(os.Getenv("SUM_FILE"), fmt.Append(nil, sum), 0o644)
}
