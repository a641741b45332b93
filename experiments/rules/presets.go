package rules

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// presetFile is a list of rules, with a blank line between one and the next.
//
//go:embed presets.yaml
var presetFile string

// Preset is a rule that comes with nightlab.
type Preset struct {
	Rule
	YAML string // an item of a list of rules, with its comment
}

// Presets lists the presets. The caller must not change them.
var Presets = sync.OnceValue(func() []Preset {
	var presets []Preset
	for text := range strings.SplitSeq(strings.TrimSpace(presetFile), "\n\n") {
		var list []Rule
		if _, err := configfile.Decode("presets.yaml", []byte(text+"\n"), &list); err != nil {
			panic(fmt.Sprintf("the embedded presets: %v", err))
		}
		presets = append(presets, Preset{Rule: list[0], YAML: text})
	}
	return presets
})

// PresetNamed finds a preset, or says which name was likely meant.
func PresetNamed(name string) (Preset, error) {
	var names []string
	for _, preset := range Presets() {
		if preset.Name == name {
			return preset, nil
		}
		names = append(names, preset.Name)
	}
	return Preset{}, badinput.Errorf("there is no preset %.60q; %s", name, configfile.Suggest(name, names))
}
