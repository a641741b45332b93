package experiments

import (
	"regexp"
	"unicode/utf8"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const maxFlags = 100

type flagSpec struct {
	Name string `yaml:"name,required" doc:"What reports call the flag"`
	When string `yaml:"when,required" doc:"The condition that raises it"`
}

// The length is checked apart: a counted repeat of letters takes megabytes to compile.
var flagName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

const longestFlagName = 60

func (f *File) readFlags(spec experimentSpec) error {
	if len(spec.Flags) > maxFlags {
		return f.doc.Errorf(yamlfile.At("flags"), "there are over %d flags; join some with ||", maxFlags)
	}
	seen := foldedNames{}
	for i, written := range spec.Flags {
		at, flag := yamlfile.At("flags").Index(i), flags.Custom(written)
		if !flagName.MatchString(flag.Name) || utf8.RuneCountInString(flag.Name) > longestFlagName {
			return f.doc.Errorf(at.Key("name"), `%.60q cannot name a flag; use up to 60 letters and digits, with "-", "_" or "." between them`, flag.Name)
		}
		if _, clash := seen.add(flag.Name); clash || flags.Meaning(flag.Name) != "" {
			return f.doc.Errorf(at.Key("name"), "there is already a flag named %s; choose another name", flag.Name)
		}
		if err := flag.Check(); err != nil {
			return f.expressionError(at.Key("when"), "flag "+flag.Name, rules.Locate(err))
		}
		f.Flags = append(f.Flags, flag)
	}
	return nil
}
