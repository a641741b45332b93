package lemans

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const (
	maxAncestors = 32

	usualDockerfile   = "environment/Dockerfile"
	usualVerification = "verification"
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

// inherit reads a bench file and merges it over its ancestors. The parent
// counts unless the file names another. Heirs are the files that led here.
func inherit(file string, parent value, heirs []string) (value, error) {
	text, err := yamlfile.ReadText(file)
	if err != nil {
		return value{}, err
	}
	own, err := parse(file, text)
	if err != nil {
		return value{}, err
	}
	if from := own.get("inherit_from"); from.given() {
		if parent, err = namedParent(from, append(heirs, file)); err != nil {
			return value{}, err
		}
	}
	own = own.with(own.get("tasks"), "tasks") // a mapping, even if the file is empty
	merged := withUsualFiles(own, parent.given()).over(asParent(parent))
	return merged.with(own.get("tasks"), "tasks"), nil
}

func namedParent(from value, heirs []string) (value, error) {
	file := from.resolve(from.text)
	if hostpath.IsDir(file) {
		file = benchFile(file)
	}
	switch {
	case from.text == "" || !hostpath.IsFile(file):
		return value{}, from.errorf("there is no bench file at %q; write the parent's file or folder, relative to this file", from.text)
	case slices.ContainsFunc(heirs, func(heir string) bool { return sameFile(heir, file) }):
		return value{}, from.errorf("inheritance goes in a circle (%s); remove one inherit_from", strings.Join(append(heirs, file), " > "))
	case len(heirs) > maxAncestors:
		return value{}, from.errorf("inheritance is over %d files deep; shorten the chain", maxAncestors)
	}
	return inherit(file, value{}, heirs)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// withUsualFiles names the Dockerfile and the verification folder that lie
// beside a bench file. A null key declines them only in a file with a parent.
func withUsualFiles(own value, hasParent bool) value {
	open := func(v value) bool { return v.kind == absent || v.kind == null && !hasParent }
	shaped := func(key string) bool { return !own.get(key).given() || own.get(key).kind == mapping }
	if shaped("environment") && open(own.get("environment", "dockerfile")) && hostpath.IsFile(own.resolve(usualDockerfile)) &&
		(hasParent || !own.get("environment", "image").given()) {
		own = own.withText(usualDockerfile, "environment", "dockerfile")
	}
	if shaped("verifier") && open(own.get("verifier", "verification")) && hostpath.IsDir(own.resolve(usualVerification)) {
		own = own.withText(usualVerification, "verifier", "verification")
	}
	return own
}

// asParent spells out what an heir may change in part: the agent, and setup blocks.
func asParent(parent value) value {
	if !parent.given() {
		return parent
	}
	parent = withAgent(parent)
	for _, keys := range [][]string{{"setup"}, {"verifier", "setup"}} {
		if block := parent.get(keys...); block.given() && block.kind != mapping {
			parent = parent.with(block.with(block, "commands"), keys...)
		}
	}
	return parent
}

func withAgent(bench value) value {
	if bench.get("agent").given() {
		return bench
	}
	return bench.withText(miniswen, "agent", "name").withText(usualModel, "agent", "model")
}
