package draft

import (
	"cmp"
	_ "embed" // the templates
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

var (
	//go:embed experiment.yaml
	experimentText string
	//go:embed task.yaml.tmpl
	taskText     string
	taskTemplate = template.Must(template.New("task").Funcs(template.FuncMap{"scalar": yamlScalar, "join": strings.Join}).Parse(taskText))
)

const maxSlug = 40

// taskFile holds what task.yaml says.
type taskFile struct {
	Hash, Parent, Repository, Prompt string
	Requires, Setup, Suites          []string
	Checks                           []check
}

func (c *commit) taskFile(projects []project, checks []check) taskFile {
	file := taskFile{Hash: c.hash, Parent: c.parent, Prompt: c.prompt(), Checks: checks}
	for _, p := range projects {
		found := p.commands(p)
		file.Requires = append(file.Requires, found.requires...)
		for _, command := range found.setup {
			file.Setup = append(file.Setup, p.fromTop(command))
		}
		if found.suite != "" {
			file.Suites = append(file.Suites, p.fromTop(found.suite))
		}
	}
	slices.Sort(file.Requires)
	file.Requires = slices.Compact(file.Requires)
	return file
}

var (
	signOff    = regexp.MustCompile(`(?im)^([a-z-]+-by|change-id): .*$`)
	notInASlug = regexp.MustCompile(`[^a-z0-9]+`)
	tidyLines  = strings.NewReplacer("\r\n", "\n", "\t", "    ")
)

func (c *commit) prompt() string {
	message := strings.TrimSpace(signOff.ReplaceAllString(tidyLines.Replace(c.message), ""))
	return cmp.Or(message, "The commit has no message. Say here what is wanted.")
}

// taskName is the short hash, then the first words of the subject.
func (c *commit) taskName() string {
	subject, _, _ := strings.Cut(c.message, "\n")
	name := c.short()
	for _, part := range strings.Fields(notInASlug.ReplaceAllString(strings.ToLower(subject), " ")) {
		if len(name)+len(part) >= maxSlug {
			break
		}
		name += "-" + part
	}
	return name
}

var (
	plainScalar = regexp.MustCompile(`^(\.\./[\w./-]*|[a-z.][\w./-]*( [\w./=-]+)+)$`)
	lineStart   = regexp.MustCompile(`\n(.)`)
	blockScalar = regexp.MustCompile(`^[\pL\pN\pP\pS]([\pL\pM\pN\pP\pS \n]*[\pL\pM\pN\pP\pS])?$`)
)

// yamlScalar writes text as a YAML value whose key or dash is indented by indent spaces.
func yamlScalar(text string, indent int) string {
	switch margin := "\n" + strings.Repeat(" ", indent+2); {
	case plainScalar.MatchString(text):
		return text
	case blockScalar.MatchString(text):
		return "|-" + lineStart.ReplaceAllString("\n"+text, margin+"$1")
	}
	return strconv.Quote(strings.ToValidUTF8(text, "\ufffd"))
}
