package agents

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// The files in the state folder that every program gets.
const (
	PromptFile = "prompt.md"
	SystemFile = "system.md"
)

// Values is what placeholders stand for in one ticket.
type Values struct {
	Prompt, System string
	Model          string
	Sizes          Sizes
	Protocol       Protocol
	Origin, Key    string // of the gateway
	State          string // a folder that lasts for the ticket
	Folder         string // the program's installation
}

func (v Values) byName() map[string]string {
	base := v.Origin + "/v1"
	if v.Protocol.API == "anthropic" {
		base = v.Origin // its clients add /v1 themselves
	}
	return map[string]string{
		"prompt": v.Prompt, "prompt_file": path.Join(v.State, PromptFile),
		"system": v.System, "system_file": path.Join(v.State, SystemFile),
		"model": v.Model, "provider": v.Protocol.Provider,
		"context_tokens": sizeText(v.Sizes.Context), "output_tokens": sizeText(v.Sizes.Output),
		"origin": v.Origin, "base_url": base, "key": v.Key,
		"state": v.State, "folder": v.Folder,
	}
}

// sizeText is empty for an unknown size.
func sizeText(tokens int) string {
	if tokens == 0 {
		return ""
	}
	return strconv.Itoa(tokens)
}

var placeholder = regexp.MustCompile(`\{\{[a-z_]+\}\}`)

// Fill replaces the placeholders in an argument or a variable. What it puts in is not searched again.
func (v Values) Fill(text string) string {
	return v.fill(text, func(value string) string { return value })
}

// FillFile is Fill for placeholders that stand between double quotes in JSON, TOML or YAML.
func (v Values) FillFile(text string) string {
	return v.fill(text, func(value string) string {
		quoted, _ := json.Marshal(value) // a string always encodes
		return string(quoted[1 : len(quoted)-1])
	})
}

func (v Values) fill(text string, escape func(string) string) string {
	values := v.byName()
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if value, known := values[strings.Trim(found, "{}")]; known {
			return escape(value)
		}
		return found
	})
}

// Placeholders lists those in a text, with their braces.
func Placeholders(text string) []string { return placeholder.FindAllString(text, -1) }

// CheckPlaceholders refuses one that Fill does not know.
func CheckPlaceholders(text string) error {
	known := slices.Sorted(maps.Keys(Values{}.byName()))
	for _, found := range Placeholders(text) {
		if name := strings.Trim(found, "{}"); !slices.Contains(known, name) {
			return fmt.Errorf("there is no placeholder %s; %s", found, configfile.Suggest(name, known))
		}
	}
	return nil
}
