package draft

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

var python = &language{
	name: "python", image: "python:3.12", manifests: []string{"pyproject.toml", "setup.py", "requirements.txt"}, manifestOptional: true,
	runnable: regexp.MustCompile(`((^|/)(test_[^/]*|tests?)|_test)\.py$`), install: installPython, test: testPython,
}

const (
	venvPython = ".venv/bin/python"
	// A cached wheel could be a later release of the project.
	pipInstall       = venvPython + " -m pip install --quiet --no-cache-dir --disable-pip-version-check"
	requirementsFile = ".nightlab-requirements.txt"
)

func testPython(p project) testPlan {
	const pytest = venvPython + " -m pytest"
	// Old commits run on today's pytest, and many projects turn its deprecation warnings into errors.
	const reporting = pytest + ` --color=no --maxfail=0 --continue-on-collection-errors -W ignore::pytest.PytestDeprecationWarning --junitxml="$report"`
	return testPlan{runs: []testRun{onFiles(reporting, p.tests, p.others)}, suite: pytest}
}

var (
	// testGroups are the names of the extras and dependency groups that tests need. Without one, it is dev.
	testGroups        = []string{"test", "tests", "testing"}
	requirementsFiles = regexp.MustCompile(`^(requirements|requirements[-_/]tests?(ing)?|tests?[-_/]requirements)\.txt$`)
	devRequirements   = regexp.MustCompile(`^(requirements[-_/]dev|dev[-_]requirements)\.txt$`)
)

func installPython(ctx context.Context, p project) (installation, error) {
	pyproject, err := p.toml(ctx, "pyproject.toml")
	if err != nil {
		return installation{}, err
	}
	requirements, err := p.requirements(ctx, pyproject)
	if err != nil {
		return installation{}, err
	}
	found := installation{requires: []string{"python3"}, dependencies: []Install{
		{Run: and("python3 -m venv "+shellQuote(path.Join(p.dir, ".venv")), in(p.dir, pipInstall+" pytest setuptools wheel"))},
		{Run: in(p.dir, pipInstall+" -r "+requirementsFile), Files: map[string]string{path.Join(p.dir, requirementsFile): requirements}},
	}}
	if requirements == "" {
		found.dependencies = found.dependencies[:1]
	}
	if p.has("setup.py") || pyproject.Get("project").Exists() || pyproject.Get("build-system").Exists() {
		// This also installs what only setup.py knows of. pip merely warns of an extra that does not exist.
		const editable = " -e '.[test,tests,testing]'"
		found.setup = []string{in(p.dir, pipInstall+" --no-build-isolation"+editable+" ||\n"+pipInstall+editable)}
	}
	return found, nil
}

// toml reads one of the project's files, so that paths can pick values from it. A broken file is empty, and its installer says why.
func (p project) toml(ctx context.Context, name string) (gjson.Result, error) {
	text, err := p.content(ctx, name)
	var tables map[string]any // only passed on
	_ = toml.Unmarshal([]byte(text), &tables)
	asJSON, _ := json.Marshal(tables)
	return gjson.ParseBytes(asJSON), err
}

var requirementName = regexp.MustCompile(`^[\w.-]+`)

// requirements lists what the project and its tests need, one a line. The project itself and other local paths are left out.
func (p project) requirements(ctx context.Context, pyproject gjson.Result) (string, error) {
	lines := stringsIn(pyproject.Get("project.dependencies"), pyproject.Get("build-system.requires"))
	forTests, err := p.listed(ctx, pyproject, testGroups, requirementsFiles)
	if err == nil && !slices.ContainsFunc(forTests, func(line string) bool { return strings.HasPrefix(line, "pytest") }) {
		var forDevelopers []string
		forDevelopers, err = p.listed(ctx, pyproject, []string{"dev"}, devRequirements)
		forTests = append(forTests, forDevelopers...)
	}
	normal := strings.NewReplacer("_", "-", ".", "-")
	lines = slices.DeleteFunc(append(lines, forTests...), func(line string) bool {
		name := requirementName.FindString(line)
		return name == "" || strings.ContainsAny(name[:1], ".-") || strings.EqualFold(normal.Replace(name), normal.Replace(pyproject.Get("project.name").Str))
	})
	slices.Sort(lines)
	return strings.Join(append(slices.Compact(lines), ""), "\n"), err
}

// listed returns the requirements in some extras, dependency groups and files.
func (p project) listed(ctx context.Context, pyproject gjson.Result, groups []string, files *regexp.Regexp) (lines []string, err error) {
	for _, name := range groups {
		group := pyproject.Get("dependency-groups." + name)
		lines = append(lines, stringsIn(group, pyproject.Get("project.optional-dependencies."+name))...)
		for _, included := range group.Get("#.include-group").Array() {
			lines = append(lines, stringsIn(pyproject.Get("dependency-groups."+gjson.Escape(included.Str)))...)
		}
		for name := range pyproject.Get("tool.poetry.group." + name + ".dependencies").Map() {
			lines = append(lines, name) // Poetry's version ranges are not pip's
		}
	}
	texts, err := p.tree.contents(ctx, func(file string) bool { return files.MatchString(strings.TrimPrefix(file, p.dir+"/")) })
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		for line := range strings.Lines(strings.TrimPrefix(texts[file], "\ufeff")) {
			line, _, _ = strings.Cut(line, " #")
			lines = append(lines, strings.Trim(line, " \t\r\n\\"))
		}
	}
	return lines, err
}

func stringsIn(arrays ...gjson.Result) (all []string) {
	for _, array := range arrays {
		for _, item := range array.Array() {
			if item.Type == gjson.String {
				all = append(all, item.Str)
			}
		}
	}
	return all
}
