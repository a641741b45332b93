package experiments

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/docker/go-units"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

func (f *File) readSandbox(spec experimentSpec) error {
	for i, written := range spec.Sandbox.ReadOnly {
		dir := f.doc.Absolute(written)
		if !hostpath.IsDir(dir) || written == "" {
			return f.doc.Errorf(configfile.At("sandbox", "read_only").Index(i), "%q is not a folder; name one, relative to this file", written)
		}
		f.Sandbox.ReadOnly = append(f.Sandbox.ReadOnly, dir)
	}
	slices.Sort(f.Sandbox.ReadOnly)
	f.Sandbox.ReadOnly = slices.Compact(f.Sandbox.ReadOnly)
	if f.Sandbox.Image = spec.Sandbox.Image; f.Sandbox.Image != "" {
		if err := tasks.CheckImage(f.Sandbox.Image); err != nil {
			return f.doc.Errorf(configfile.At("sandbox", "image"), "%w", err)
		}
	}
	return nil
}

// A smaller size is most likely a number without its unit.
const minSizeLimit = 16 << 20

func (f *File) readLimits(spec experimentSpec) error {
	written, limits := spec.Sandbox.Limits, &f.Sandbox.Limits
	limits.Files, limits.Processes = written.Files, written.Processes
	for _, size := range []struct {
		key, written string
		bytes        *int64
	}{
		{"disk", written.Disk, &limits.Disk},
		{"file_size", written.FileSize, &limits.FileSize},
		{"memory", written.Memory, &limits.Memory},
	} {
		if size.written == "" {
			continue
		}
		bytes, err := units.RAMInBytes(size.written)
		if err != nil || bytes < minSizeLimit || bytes > units.PiB {
			return f.doc.Errorf(configfile.At("sandbox", "limits", size.key),
				"%s is %q; write a size from 16MB to 1PB, with its unit, such as 512MB or 20GB", size.key, size.written)
		}
		*size.bytes = bytes
	}
	return nil
}

// checkPrices refuses a dollar budget that could not be enforced.
func (f *File) checkPrices(spec experimentSpec) error {
	i := slices.IndexFunc(f.Arms, func(arm Arm) bool { return arm.Model.API != "" && !arm.Model.CostKnown() })
	if i < 0 {
		return nil
	}
	refuse := func(doc *configfile.Doc, scope string) error {
		return doc.Errorf(configfile.At("budget", scope, "cost"),
			"a dollar budget needs a price, and arm %q has none: %s", f.Arms[i].Name, f.Arms[i].Model.PriceFix())
	}
	if f.Budget.Cost > 0 {
		return refuse(f.doc, "experiment")
	}
	if spec.Budget.PerTrial.Trial.Cost > 0 {
		return refuse(f.doc, "trial")
	}
	for _, task := range f.Tasks {
		if task.Budget.TrialCost > 0 {
			return refuse(f.files[task.Name].Doc, "trial")
		}
	}
	return nil
}

const maxFlags = 100

type flagSpec struct {
	Name string `yaml:"name,required" doc:"What reports call the flag"`
	When string `yaml:"when,required" doc:"The condition that raises it"`
}

// The length is checked separately, because a regexp that counts Unicode letters takes megabytes to compile.
var flagName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

const longestFlagName = 60

func (f *File) readFlags(spec experimentSpec) error {
	if len(spec.Flags) > maxFlags {
		return f.doc.Errorf(configfile.At("flags"), "there are over %d flags; join some with ||", maxFlags)
	}
	seen := caselessNames{}
	for i, written := range spec.Flags {
		at, flag := configfile.At("flags").Index(i), flags.Custom(written)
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
