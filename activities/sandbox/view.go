package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// view is what one native sandbox sees.
type view struct {
	mounts []supervisor.Mount // parents before children
	path   []string           // the folders of the host's PATH that are there
}

func (h *host) view(spec Spec) (view, error) {
	own, err := ownMounts(spec)
	if err != nil {
		return view{}, err
	}
	extra, credentials, err := h.extraBinds(spec)
	if err != nil {
		return view{}, err
	}
	hidden, err := absolute(spec.Hidden)
	if err != nil {
		return view{}, err
	}
	home := hostpath.Resolve(h.tools.home)
	visible := slices.DeleteFunc(slices.Concat(h.binds, extra), func(s bindMount) bool {
		return slices.ContainsFunc(hidden, func(dir string) bool { return hostpath.Holds(dir, s.source) })
	})
	project := spec.projectFolders()
	visible = outermost(visible, slices.Concat(project, []string{home})...)
	programs, err := programFolders(spec)
	if err != nil {
		return view{}, err
	}
	for name, dir := range programs {
		visible = append(visible, bindMount{source: dir, target: filepath.Join(ProgramsDir, name)})
		credentials = append(credentials, credentialsIn(dir)...)
	}
	covered := slices.Concat(hidden, h.masks, credentials, h.privateFiles(), resolveAll(listeningSockets()), []string{home})
	slices.Sort(covered)
	covered = slices.Compact(covered)

	mounts := slices.Concat(own, h.links, projectMasks(visible, project), readOnlyMounts(visible), masks(visible, covered), h.settings(spec.Network))
	if err := checkNoOverlap(spec, mounts[len(own):]); err != nil {
		return view{}, err
	}
	slices.SortStableFunc(mounts, func(a, b supervisor.Mount) int { return cmp.Compare(a.Target, b.Target) })
	return view{mounts: mounts, path: h.pathIn(visible)}, nil
}

func (s Spec) workdir() string { return cmp.Or(s.Workdir, nativePaths.workspace) }

// checkNoOverlap refuses a task's folder that would cover part of the system, or lie in it.
func checkNoOverlap(spec Spec, system []supervisor.Mount) error {
	for _, dir := range append(slices.Collect(maps.Keys(spec.Writable)), spec.Workdir) {
		if dir != "" && dir != nativePaths.tmp && dir != filepath.Dir(nativePaths.home) &&
			slices.ContainsFunc(system, func(m supervisor.Mount) bool { return hostpath.Holds(dir, m.Target) || hostpath.Holds(m.Target, dir) }) {
			return fmt.Errorf("the task writes to %s, where the native sandbox shows this machine's files; run it on docker", dir)
		}
	}
	return nil
}

// ownMounts places the folders that belong to the sandbox.
func ownMounts(spec Spec) ([]supervisor.Mount, error) {
	var mounts []supervisor.Mount
	for target, folder := range map[string]Folder{spec.workdir(): spec.Workspace, nativePaths.home: spec.Home, nativePaths.tmp: {Dir: spec.Tmp}} {
		if folder.Dir == "" || (folder.Lower != "" && folder.Work == "") {
			return nil, fmt.Errorf("a host folder for %s is missing", target)
		}
		mount := supervisor.Mount{Kind: supervisor.Writable, Target: target, Source: folder.Dir, Lower: folder.Lower, Work: folder.Work}
		if folder.Lower != "" {
			mount.Kind = supervisor.Overlay
		}
		mounts = append(mounts, mount)
	}
	for target, dir := range spec.Writable {
		if !slices.ContainsFunc(mounts, func(own supervisor.Mount) bool { return hostpath.Holds(target, own.Target) }) {
			mounts = append(mounts, supervisor.Mount{Kind: supervisor.Writable, Target: target, Source: dir})
		}
	}
	if spec.Checks != "" {
		mounts = append(mounts, supervisor.Mount{Kind: supervisor.ReadOnly, Target: nativePaths.checks, Source: spec.Checks})
	}
	return mounts, nil
}

// programFolders returns the host's folder for each program, with links resolved.
func programFolders(spec Spec) (map[string]string, error) {
	folders := map[string]string{}
	for name, dir := range spec.Programs {
		if !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." {
			return nil, fmt.Errorf("%q cannot name a program's folder", name)
		}
		dir, err := filepath.Abs(dir)
		if err == nil {
			folders[name], err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("the folder of %s: %w", name, err)
		}
	}
	return folders, nil
}

// extraBinds returns what a spec shows beyond the toolchain, and the
// credential files in that.
func (h *host) extraBinds(spec Spec) (extra []bindMount, credentials []string, err error) {
	paths := slices.Clone(spec.ReadOnly)
	for _, name := range pathVariables {
		if spec.passesOn(name) {
			paths = append(paths, slices.DeleteFunc(filepath.SplitList(os.Getenv(name)), func(path string) bool {
				return !filepath.IsAbs(path) || h.checkShowable(filepath.Clean(path)) != nil
			})...)
		}
	}
	for _, path := range paths {
		if path, err = filepath.Abs(path); err == nil {
			err = h.checkShowable(path)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("sandbox.read_only: %w", err)
		}
		extra = append(extra, atOwnPaths(path)...)
		credentials = append(credentials, credentialsIn(path)...)
	}
	return extra, credentials, nil
}

func (h *host) checkShowable(path string) error {
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if source == hostpath.Resolve(h.tools.home) {
		return errors.New(path + " is your whole home: name the folders in it that the task needs")
	}
	for _, own := range []string{nativePaths.workspace, nativePaths.home, nativePaths.tmp, nativePaths.checks, "/proc", "/dev", "/sys", "/var/tmp", gitConfig} {
		for _, target := range []string{path, source} {
			if hostpath.Holds(target, own) || (hostpath.Holds(own, target) && own != nativePaths.tmp) {
				return fmt.Errorf("%s clashes with the sandbox's own %s: name a narrower folder, or move it", path, own)
			}
		}
	}
	return nil
}

// outermost drops each mount that lies inside another. A mount inside a covered folder,
// such as the home or the project, is kept, since the outer mount does not show it.
func outermost(all []bindMount, covered ...string) []bindMount {
	slices.SortStableFunc(all, func(a, b bindMount) int { return cmp.Compare(a.target, b.target) })
	var kept []bindMount
	for _, s := range all {
		if !slices.ContainsFunc(kept, func(outer bindMount) bool {
			return hostpath.Holds(outer.target, s.target) && !coveredWithin(outer, s.target, covered)
		}) {
			kept = append(kept, s)
		}
	}
	return kept
}

func readOnlyMounts(visible []bindMount) []supervisor.Mount {
	mounts := make([]supervisor.Mount, len(visible))
	for i, s := range visible {
		mounts[i] = supervisor.Mount{Kind: supervisor.ReadOnly, Target: s.target, Source: s.source}
	}
	return mounts
}

// masks covers each path in every place where it would be seen.
func masks(visible []bindMount, paths []string) []supervisor.Mount {
	var mounts []supervisor.Mount
	for _, s := range visible {
		for _, path := range paths {
			if hostpath.Holds(s.source, path) {
				mounts = append(mounts, supervisor.Mount{Kind: supervisor.Mask, Target: s.target + strings.TrimPrefix(path, s.source)})
			}
		}
	}
	return mounts
}

// pathIn returns the folders of PATH that are visible, or hold a program that is.
func (h *host) pathIn(visible []bindMount) []string {
	return slices.DeleteFunc(slices.Clone(h.tools.path), func(dir string) bool {
		return !slices.ContainsFunc(h.links, func(link supervisor.Mount) bool { return hostpath.Holds(link.Target, dir) }) &&
			!slices.ContainsFunc(visible, func(s bindMount) bool { return hostpath.Holds(s.target, dir) || dir == filepath.Dir(s.target) })
	})
}

// absolute makes the paths absolute and resolves their links.
func absolute(paths []string) ([]string, error) {
	var all []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		all = append(all, path)
	}
	return resolveAll(all), nil
}

func resolveAll(paths []string) []string {
	for i, path := range paths {
		paths[i] = hostpath.Resolve(path)
	}
	return paths
}

// systemProgramFolder matches the folders in which the system's programs lie. A project that is one of them cannot be hidden whole.
var systemProgramFolder = regexp.MustCompile(`^/usr(/local)?(/(s?bin|lib(32|64|x32|exec)?|include|share))?$`)

// projectFolders gives the folders of Project that can be hidden, with links resolved.
func (s Spec) projectFolders() []string {
	folders := slices.DeleteFunc(resolveAll(slices.Clone(s.Project)), func(dir string) bool {
		return dir == "/" || systemProgramFolder.MatchString(dir) || slices.Contains(systemFolders, dir)
	})
	slices.Sort(folders)
	return slices.Compact(folders)
}

// projectMasks hides the project inside every mounted folder that contains it. If the
// mounted folder is the project itself, it was asked for by name and stays visible.
func projectMasks(visible []bindMount, project []string) (mounts []supervisor.Mount) {
	for _, s := range visible {
		others := slices.DeleteFunc(slices.Clone(project), func(dir string) bool { return dir == s.source })
		mounts = append(mounts, masks([]bindMount{s}, others)...)
	}
	return mounts
}

// coveredWithin reports whether target, a path inside outer, is in a hidden folder that is also inside outer.
func coveredWithin(outer bindMount, target string, covered []string) bool {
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
