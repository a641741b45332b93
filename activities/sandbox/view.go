package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// view is what one native sandbox sees.
type view struct {
	mounts []supervisor.Mount // each after those that it lies in
	path   []string           // the folders of the host's PATH that are there
}

func (h *host) view(spec Spec) (view, error) {
	own, err := ownMounts(spec)
	if err != nil {
		return view{}, err
	}
	extra, credentials, err := h.extraShown(spec)
	if err != nil {
		return view{}, err
	}
	hidden, err := absolute(spec.Hidden)
	if err != nil {
		return view{}, err
	}
	home := resolve(h.tools.home)
	visible := slices.DeleteFunc(slices.Concat(h.shown, extra), func(s shown) bool {
		return slices.ContainsFunc(hidden, func(dir string) bool { return hostpath.Holds(dir, s.source) })
	})
	project := spec.projectFolders()
	visible = outermost(visible, slices.Concat(project, []string{home})...)
	programs, err := programFolders(spec)
	if err != nil {
		return view{}, err
	}
	for name, dir := range programs {
		visible = append(visible, shown{source: dir, target: filepath.Join(ProgramsDir, name)})
		credentials = append(credentials, credentialsIn(dir)...)
	}
	covered := slices.Concat(hidden, h.masks, credentials, h.privateFiles(), resolveAll(listeningSockets()), []string{home})
	slices.Sort(covered)
	covered = slices.Compact(covered)

	mounts := slices.Concat(own, h.links, projectMasks(visible, project), readOnlyMounts(visible), masks(visible, covered), h.settings(spec.Network))
	if err := checkRoom(spec, mounts[len(own):]); err != nil {
		return view{}, err
	}
	slices.SortStableFunc(mounts, func(a, b supervisor.Mount) int { return cmp.Compare(a.Target, b.Target) })
	return view{mounts: mounts, path: h.pathIn(visible)}, nil
}

func (s Spec) workdir() string { return cmp.Or(s.Workdir, inside.workspace) }

// checkRoom refuses a task's folder that would cover part of the system, or lie in it.
func checkRoom(spec Spec, system []supervisor.Mount) error {
	for _, dir := range append(slices.Collect(maps.Keys(spec.Writable)), spec.Workdir) {
		if dir != "" && dir != inside.tmp && dir != filepath.Dir(inside.home) &&
			slices.ContainsFunc(system, func(m supervisor.Mount) bool { return hostpath.Holds(dir, m.Target) || hostpath.Holds(m.Target, dir) }) {
			return fmt.Errorf("the task writes to %s, where the native sandbox shows this machine's files; run it on docker", dir)
		}
	}
	return nil
}

// ownMounts places the folders that belong to the sandbox.
func ownMounts(spec Spec) ([]supervisor.Mount, error) {
	var mounts []supervisor.Mount
	for target, folder := range map[string]Folder{spec.workdir(): spec.Workspace, inside.home: spec.Home, inside.tmp: {Dir: spec.Tmp}} {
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
		mounts = append(mounts, supervisor.Mount{Kind: supervisor.ReadOnly, Target: inside.checks, Source: spec.Checks})
	}
	return mounts, nil
}

// programFolders returns the host's folder for each program, as the kernel knows it.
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

// extraShown returns what a spec shows beyond the toolchain, and the
// credential files in that.
func (h *host) extraShown(spec Spec) (extra []shown, credentials []string, err error) {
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
	if source == resolve(h.tools.home) {
		return errors.New(path + " is your whole home: name the folders in it that the task needs")
	}
	for _, own := range []string{inside.workspace, inside.home, inside.tmp, inside.checks, "/proc", "/dev", "/sys", "/var/tmp", gitConfig} {
		for _, target := range []string{path, source} {
			if hostpath.Holds(target, own) || (hostpath.Holds(own, target) && own != inside.tmp) {
				return fmt.Errorf("%s clashes with the sandbox's own %s: name a narrower folder, or move it", path, own)
			}
		}
	}
	return nil
}

// outermost drops what is shown already as part of another folder. The home and the project
// are covered wherever they lie, so a folder around them does not show what is in them.
func outermost(all []shown, covered ...string) []shown {
	slices.SortStableFunc(all, func(a, b shown) int { return cmp.Compare(a.target, b.target) })
	var kept []shown
	for _, s := range all {
		if !slices.ContainsFunc(kept, func(outer shown) bool {
			return hostpath.Holds(outer.target, s.target) && !coveredWithin(outer, s.target, covered)
		}) {
			kept = append(kept, s)
		}
	}
	return kept
}

func readOnlyMounts(visible []shown) []supervisor.Mount {
	mounts := make([]supervisor.Mount, len(visible))
	for i, s := range visible {
		mounts[i] = supervisor.Mount{Kind: supervisor.ReadOnly, Target: s.target, Source: s.source}
	}
	return mounts
}

// masks covers each path in every place where it would be seen.
func masks(visible []shown, paths []string) []supervisor.Mount {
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
func (h *host) pathIn(visible []shown) []string {
	return slices.DeleteFunc(slices.Clone(h.tools.path), func(dir string) bool {
		return !slices.ContainsFunc(h.links, func(link supervisor.Mount) bool { return hostpath.Holds(link.Target, dir) }) &&
			!slices.ContainsFunc(visible, func(s shown) bool { return hostpath.Holds(s.target, dir) || dir == filepath.Dir(s.target) })
	})
}

// absolute returns the paths as the kernel knows them.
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
		paths[i] = resolve(path)
	}
	return paths
}
