package lemans

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const variantName = `[a-z][a-z0-9_-]*`

var (
	variantPart = regexp.MustCompile(`^(?:environment[.+](` + variantName + `)\.patch|solution[.+](` + variantName + `)(?:\.\d+)?\.patch|instruction\+(` + variantName + `)\.md)$`)
	validName   = regexp.MustCompile(`^` + variantName + `$`)
	siblingBase = regexp.MustCompile(`(?im)^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)*\.\.?/`)
)

// checkVariant refuses a variant that no part of the task declares.
func (t *taskReader) checkVariant() {
	if t.variant == "" {
		return
	}
	declared := t.front.Get("setup", "variants").Keys()
	for _, name := range t.names(".") {
		if parts := variantPart.FindStringSubmatch(name); parts != nil {
			declared = append(declared, strings.Join(parts[1:], ""))
		}
	}
	slices.Sort(declared)
	if !validName.MatchString(t.variant) || !slices.Contains(declared, t.variant) && t.variantDockerfile() == "" {
		t.Record(configfile.Errorf(t.dir, 0, "the task has no variant %.60q; %s", t.variant, configfile.Suggest(t.variant, slices.Compact(declared))))
	}
	if replacing := t.in("instruction." + t.variant + ".md"); hostpath.IsFile(replacing) {
		t.Record(configfile.Errorf(replacing, 0, "a variant can only add to the prompt; rename this to instruction+%s.md", t.variant))
	}
}

// patches lists the task's STEM.patch, followed by the variant's STEM+NAME.patch. A variant's
// STEM.NAME.patch replaces both. number is empty, or a ticket's number with a leading dot.
func (t *taskReader) patches(stem, number string) []string {
	named := func(middle string) string { return t.in(stem + middle + number + ".patch") }
	paths := []string{named("")}
	if t.variant != "" {
		replacing, added := named("."+t.variant), named("+"+t.variant)
		if hostpath.IsFile(replacing) && hostpath.IsFile(added) {
			t.Record(configfile.Errorf(added, 0, "the variant has both this and %s; keep one", filepath.Base(replacing)))
		}
		if hostpath.IsFile(replacing) {
			return []string{replacing}
		}
		paths = append(paths, added)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !hostpath.IsFile(path) })
}

// addition is what the variant adds to the prompt.
func (t *taskReader) addition() string {
	file := t.in("instruction+" + t.variant + ".md")
	if !hostpath.Exists(file) {
		return ""
	}
	text, err := configfile.ReadText(file)
	t.Record(err)
	return text
}

// variantDockerfile looks in the task's environment/, and then next to the Dockerfile in use.
func (t *taskReader) variantDockerfile() string {
	dirs := []string{t.in("environment")}
	if inUse := t.path(t.chosenImage().dockerfile); inUse != "" {
		dirs = append(dirs, filepath.Dir(inUse))
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, "Dockerfile."+t.variant); hostpath.IsFile(path) {
			return path
		}
	}
	return ""
}

func (t *taskReader) refuseSiblingBase(dockerfile string) {
	text, err := configfile.ReadText(dockerfile)
	t.Record(err)
	if found := siblingBase.FindStringIndex(text); found != nil {
		t.Record(configfile.Errorf(dockerfile, lineOf(text, found[0]), "FROM ./Dockerfile is not supported; put that file's instructions in its place"))
	}
}
