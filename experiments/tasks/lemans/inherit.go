package lemans

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const (
	maxAncestors = 32

	defaultDockerfile   = "environment/Dockerfile"
	defaultVerification = "verification"
)

// benchFile finds the bench file in dir, or else is empty.
func benchFile(dir string) string {
	for _, name := range []string{"bench.yaml", "bench.yml"} {
		if path := filepath.Join(dir, name); hostpath.IsFile(path) {
			return path
		}
	}
	return ""
}

var emptyYAML = regexp.MustCompile(`\A(?:[ \t]*(?:#.*|---|\.\.\.)?[ \t]*(?:\n|\z))*\z`)

// parse reads YAML whose top is a mapping, or nothing at all.
func parse(file, text string) (value, error) {
	if emptyYAML.MatchString(text) {
		return configfile.Empty(file), nil
	}
	top, err := configfile.ParseYAML(file, []byte(text))
	if top.IsSet() && top.Kind() != configfile.Mapping {
		err = top.Errorf(`the settings must be a mapping; write "key: value" lines`)
	}
	return top, err
}

// inherit reads a bench file and merges it over its parent: the one that inherit_from names,
// or else the given one. descendants are the files that inherit from it, kept to detect cycles.
func inherit(file string, parent value, descendants []string) (value, error) {
	text, err := configfile.ReadText(file)
	if err != nil {
		return value{}, err
	}
	own, err := parse(file, text)
	if err != nil {
		return value{}, err
	}
	if from := own.Get("inherit_from"); from.IsSet() {
		if parent, err = namedParent(from, append(descendants, file)); err != nil {
			return value{}, err
		}
	}
	own = own.With(own.Get("tasks"), "tasks") // a mapping, even if the file is empty
	merged := withDefaultFiles(own, parent.IsSet()).Over(asParent(parent))
	return merged.With(own.Get("tasks"), "tasks"), nil
}

func namedParent(from value, descendants []string) (value, error) {
	file := resolve(from, from.Text())
	if hostpath.IsDir(file) {
		file = benchFile(file)
	}
	switch {
	case from.Text() == "" || !hostpath.IsFile(file):
		return value{}, from.Errorf("there is no bench file at %q; write the parent's file or folder, relative to this file", from.Text())
	case slices.ContainsFunc(descendants, func(descendant string) bool { return sameFile(descendant, file) }):
		return value{}, from.Errorf("inheritance goes in a circle (%s); remove one inherit_from", strings.Join(append(descendants, file), " > "))
	case len(descendants) > maxAncestors:
		return value{}, from.Errorf("inheritance is over %d files deep; shorten the chain", maxAncestors)
	}
	return inherit(file, value{}, descendants)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// withDefaultFiles fills in the Dockerfile and the verification folder if they are next to the
// bench file. A null value opts out, but only in a file that has a parent.
func withDefaultFiles(own value, hasParent bool) value {
	unset := func(v value) bool { return v.Kind() == configfile.Absent || v.Kind() == configfile.Null && !hasParent }
	isMapping := func(key string) bool { return !own.Get(key).IsSet() || own.Get(key).Kind() == configfile.Mapping }
	if isMapping("environment") && unset(own.Get("environment", "dockerfile")) && hostpath.IsFile(resolve(own, defaultDockerfile)) &&
		(hasParent || !own.Get("environment", "image").IsSet()) {
		own = own.WithText(defaultDockerfile, "environment", "dockerfile")
	}
	if isMapping("verifier") && unset(own.Get("verifier", "verification")) && hostpath.IsDir(resolve(own, defaultVerification)) {
		own = own.WithText(defaultVerification, "verifier", "verification")
	}
	return own
}

// asParent expands the default agent and the short form of setup, so that a child can override parts of them.
func asParent(parent value) value {
	if !parent.IsSet() {
		return parent
	}
	parent = withAgent(parent)
	for _, keys := range [][]string{{"setup"}, {"verifier", "setup"}} {
		if block := parent.Get(keys...); block.IsSet() && block.Kind() != configfile.Mapping {
			parent = parent.With(block.With(block, "commands"), keys...)
		}
	}
	return parent
}

func withAgent(bench value) value {
	if bench.Get("agent").IsSet() {
		return bench
	}
	return bench.WithText(miniswen, "agent", "name").WithText(defaultModel, "agent", "model")
}
