package tasks

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// Test is a test that a check names in its report. One that is neither required
// nor weighted counts like those that are not named.
type Test struct {
	Name     string  `json:"name"`
	Weight   float64 `json:"weight,omitempty"`
	Required bool    `json:"required,omitempty"`
}

type testSpec struct {
	Plain    string  `yaml:",short"`
	Name     string  `yaml:"name,required" doc:"The test's name in the report"`
	Weight   float64 `yaml:"weight" above:"0" max:"1000000" doc:"Makes the test optional"`
	Required bool    `yaml:"required" doc:"The test must pass"`
}

// readReport fills in a check's report and tests. solved says whether its ticket
// and all before it have solutions.
func (f *File) readReport(spec checkSpec, at yamlfile.Path, solved bool, check *Check) error {
	if !f.Doc.Has(at.Key("report")) && len(spec.Tests) == 0 {
		return nil
	}
	switch check.Report = path.Clean(spec.Report); {
	case !filepath.IsLocal(check.Report) || check.Report == "." || strings.Contains(check.Report, "$"):
		return f.Doc.Errorf(at.Key("report"), `write "report:" with the file that the command writes, relative to the workspace, such as tmp/junit.xml`)
	case !solved && len(spec.Tests) == 0:
		return f.Doc.Errorf(at.Key("report"),
			`nothing says which tests the report must hold, so deleting one could raise the score; give this ticket and those before it a solution, or list the tests in "tests:"`)
	}
	named := map[string]bool{}
	for i, written := range spec.Tests {
		at, test := at.Key("tests").Index(i), Test{Name: cmp.Or(written.Plain, written.Name), Weight: written.Weight, Required: written.Required}
		switch {
		case test.Name == "" || named[test.Name]:
			return f.Doc.Errorf(at, "the test's name is empty or already listed; name each test once")
		case test.Weight > 0 && test.Required:
			return f.Doc.Errorf(at, `a test with a weight is optional; remove "required" or "weight"`)
		case test.Weight > 0 && check.Until > 0:
			return f.Doc.Errorf(at, `a test with a weight is scored after the last ticket; remove the check's "until", or this "weight"`)
		}
		named[test.Name], check.Tests = true, append(check.Tests, test)
	}
	slices.SortFunc(check.Tests, func(a, b Test) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}
