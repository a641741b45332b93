package experiments

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Confirmation asks for an experiment that tests a set of changes on fresh trials.
type Confirmation struct {
	Keep      []string
	OnlySaves bool // so the goal is cheaper, if the design allows it
}

// WriteConfirmation writes that experiment beside the file at source, which it is a copy of, and for an ablated file the proposed text.
// It overwrites nothing: if the names are taken by other contents, it numbers them. It gives the paths, the experiment's first.
func (e Experiment) WriteConfirmation(source string, c Confirmation) (paths []string, err error) {
	text, err := configfile.ReadText(source)
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		files, err := e.confirmationFiles(text, c, strings.TrimSuffix(fmt.Sprint("-", try), "-1"))
		if err != nil {
			return nil, fmt.Errorf("copying %s: %w", source, err)
		}
		paths, free := lists.Map(files, func(f namedText) string { return filepath.Join(filepath.Dir(source), f.name) }), true
		for i, path := range paths {
			had, err := os.ReadFile(path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			free = free && (err != nil || string(had) == files[i].text)
		}
		if !free {
			continue
		}
		for i, path := range paths {
			err = errors.Join(err, os.WriteFile(path, []byte(files[i].text), 0o644))
		}
		return paths, err
	}
}

type namedText struct{ name, text string }

func (e Experiment) confirmationFiles(source string, c Confirmation, suffix string) ([]namedText, error) {
	name := fmt.Sprintf("%.80s-confirm%s", e.Name, suffix)
	files := []namedText{{name: name + ".yaml"}}
	keys := map[string]string{"name": quoted(name), "confirm": quoted(c.Keep)}
	if e.Changes.Ablated != "" {
		kept := e.Changes.Sum("", lists.Filter(e.Changes.Each, func(section Arm) bool { return slices.Contains(c.Keep, section.Name) }))
		present, proposed := quoted(e.Changes.Ablated), "none"
		if len(c.Keep) == len(e.Changes.Each) { // nothing is cut, so the question is whether the file helps
			present, proposed = "none", present
		} else if texts := slices.Collect(maps.Values(kept.Instructions.Files)); len(texts) > 0 {
			files = append(files, namedText{fmt.Sprintf("%.80s-proposed%s.md", e.Name, suffix), strings.TrimRight(texts[0], "\n") + "\n"})
			proposed = quoted(files[1].name)
		}
		keys["confirm"], keys["ablate"], keys["arms"] = "", "", fmt.Sprintf("{control: {instructions: %s}, proposed: {instructions: %s}}", present, proposed)
	}
	if c.OnlySaves && e.canAskCheaper() {
		design := e.Design
		design.Goal = Cheaper
		keys["design"] = quoted(design)
	}
	text, err := withKeys(source, keys)
	files[0].text = text
	return files, err
}

func (e Experiment) canAskCheaper() bool {
	priced := !slices.ContainsFunc(e.Settings(), func(arm Arm) bool { return !arm.Model.CostKnown() })
	return e.Design.Cost == Time || priced && (!e.Design.IsSequential() || e.CostLimit() > 0)
}

// withKeys sets keys at the top of a YAML file, and leaves the rest as it was written, less its comments. An empty value removes its key.
func withKeys(text string, keys map[string]string) (string, error) {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return "", err
	}
	root, isMapping := file.Docs[len(file.Docs)-1].Body.(*ast.MappingNode)
	if !isMapping {
		return "", errors.New("it is no longer an experiment file")
	}
	top, _ := yaml.PathString("$") // it is well formed
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		root.Values = slices.DeleteFunc(root.Values, func(entry *ast.MappingValueNode) bool { return entry.Key.GetToken().Value == key })
		if keys[key] == "" {
			continue
		}
		if err := top.MergeFromReader(file, strings.NewReader(key+": "+keys[key])); err != nil {
			return "", err
		}
	}
	edited := file.String()
	_, err = configfile.Decode("the copy", []byte(edited), new(defaultSpec()))
	return edited, err
}
