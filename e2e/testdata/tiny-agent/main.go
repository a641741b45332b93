// Command tiny-agent is a coding agent that knows only Chat Completions and a shell.
// Like the real ones, it keeps its sessions in files, and brings them up again.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tidwall/gjson"
)

const tools = `[{"type": "function", "function": {"name": "bash",
	"parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}}}]`

func main() {
	if os.Args[1] == "--version" {
		fmt.Println("tiny v1.2.3 (a test)")
	} else if err := work(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func work(prompt string) error {
	if _, err := io.ReadAll(os.Stdin); err != nil {
		return err
	}
	sessions := []string{filepath.Join(os.Getenv("HOME"), ".tiny"), filepath.Join(os.Getenv("NIGHTLAB_STATE"), "session"), ".tiny-session"}
	system := read(os.Getenv("NIGHTLAB_SYSTEM_FILE"))
	for _, file := range sessions {
		system += read(file)
	}
	if err := converse(system, prompt); err != nil {
		return err
	}
	var err error
	for _, file := range sessions {
		err = errors.Join(err, os.WriteFile(file, []byte(prompt), 0o600))
	}
	return err
}

// read takes a missing file for an empty one.
func read(file string) string {
	text, _ := os.ReadFile(file)
	return string(text)
}

func converse(system, prompt string) error {
	messages := []any{map[string]string{"role": "system", "content": system}, map[string]string{"role": "user", "content": prompt}}
	for {
		reply, err := ask(messages)
		calls := reply.Get("tool_calls").Array()
		if err != nil || len(calls) == 0 {
			return err
		}
		messages = append(messages, json.RawMessage(reply.Raw))
		for _, call := range calls {
			output := run(gjson.Get(call.Get("function.arguments").Str, "command").Str)
			messages = append(messages, map[string]string{"role": "tool", "tool_call_id": call.Get("id").Str, "content": output})
		}
	}
}

func run(command string) string {
	if os.Getenv("TINY_DENY") != "" {
		return "permission denied"
	}
	output, err := exec.Command("bash", "-c", command).CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%s%v", output, err)
	}
	return string(output)
}

func ask(messages []any) (reply gjson.Result, err error) {
	body, err := json.Marshal(map[string]any{"model": os.Getenv("NIGHTLAB_MODEL"), "messages": messages, "tools": json.RawMessage(tools)})
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequest(http.MethodPost, os.Getenv("NIGHTLAB_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("NIGHTLAB_API_KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return gjson.GetBytes(answer, "choices.0.message"), errors.Join(err, response.Body.Close())
}
