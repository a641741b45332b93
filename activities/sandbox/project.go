package sandbox

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// sharedFolder matches the folders in which the system's programs lie. A project that is one of them cannot be hidden whole.
var sharedFolder = regexp.MustCompile(`^/usr(/local)?(/(s?bin|lib(32|64|x32|exec)?|include|share))?$`)

// projectFolders gives the folders of Project that can be hidden, as the kernel knows them.
func (s Spec) projectFolders() []string {
	folders := slices.DeleteFunc(resolveAll(slices.Clone(s.Project)), func(dir string) bool {
		return dir == "/" || sharedFolder.MatchString(dir) || slices.Contains(systemFolders, dir)
	})
	slices.Sort(folders)
	return slices.Compact(folders)
}

// projectMasks covers the project wherever a folder around it would show it.
// A folder that is shown by name, such as a toolchain, is not covered for being the project too.
func projectMasks(visible []shown, project []string) (mounts []supervisor.Mount) {
	for _, s := range visible {
		others := slices.DeleteFunc(slices.Clone(project), func(dir string) bool { return dir == s.source })
		mounts = append(mounts, masks([]shown{s}, others)...)
	}
	return mounts
}

// coveredWithin reports whether a target that lies in outer is in one of the folders that are covered there.
func coveredWithin(outer shown, target string, covered []string) bool {
	source := outer.source + strings.TrimPrefix(target, outer.target)
	return slices.ContainsFunc(covered, func(dir string) bool {
		return hostpath.Holds(dir, source) && !hostpath.Holds(dir, outer.source)
	})
}

// HiddenInCopy lists the paths to leave out when the folders that the sandbox shows are copied, not mounted.
// A project's folder stays if something in it is to be shown, since nothing can be added to a read-only copy.
func (s Spec) HiddenInCopy() []string {
	wanted := resolveAll(slices.AppendSeq(slices.Clone(s.ReadOnly), maps.Values(s.Programs)))
	return slices.Concat(s.Hidden, slices.DeleteFunc(s.projectFolders(), func(dir string) bool {
		return slices.ContainsFunc(wanted, func(path string) bool { return hostpath.Holds(dir, path) })
	}))
}
