package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"syscall"
	"unsafe"
)

// newRoot is where the new root is put together. It covers the host's folder in
// this mount namespace only, and nothing that a sandbox shows lies under it.
const newRoot = "/sys"

const (
	sysMoveMount    = 429
	fromDescriptor  = 4 // MOVE_MOUNT_F_EMPTY_PATH
	sysMountSetattr = 442
	atRecursive     = 0x8000
	attrReadOnly    = 1
	attrNoSetuid    = 2
	openPath        = 0x200000
)

var devices = []Mount{
	{Kind: ReadOnly, Target: "/dev/null", Source: "/dev/null"},
	{Kind: ReadOnly, Target: "/dev/zero", Source: "/dev/zero"},
	{Kind: ReadOnly, Target: "/dev/full", Source: "/dev/full"},
	{Kind: ReadOnly, Target: "/dev/random", Source: "/dev/random"},
	{Kind: ReadOnly, Target: "/dev/urandom", Source: "/dev/urandom"},
	{Kind: ReadOnly, Target: "/dev/tty", Source: "/dev/tty"},
	{Kind: Link, Target: "/dev/ptmx", Source: "pts/ptmx"},
	{Kind: Link, Target: "/dev/fd", Source: "/proc/self/fd"},
	{Kind: Link, Target: "/dev/stdin", Source: "/proc/self/fd/0"},
	{Kind: Link, Target: "/dev/stdout", Source: "/proc/self/fd/1"},
	{Kind: Link, Target: "/dev/stderr", Source: "/proc/self/fd/2"},
}

// rootBuilder builds the file system of a sandbox.
type rootBuilder struct {
	dirs     map[string]bool // known to be real folders
	writable []string
	files    int
}

// buildRoot applies the mounts in order and moves into the result.
func buildRoot(mounts []Mount) error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return failed("make mounts private", err)
	}
	r := &rootBuilder{dirs: map[string]bool{"/": true}}
	if err := r.mountKernelFolders(); err != nil {
		return err
	}
	for _, m := range append(devices, mounts...) {
		if err := r.apply(m); err != nil {
			return failed("mount "+m.Target+" ("+string(m.Kind)+")", err)
		}
	}
	if err := r.makeReadOnly(); err != nil {
		return failed("make the sandbox read-only", err)
	}
	return failed("change root", pivot())
}

func (r *rootBuilder) mountKernelFolders() error {
	for _, m := range []Mount{{Target: "/", Source: "tmpfs", Options: "mode=755"}, {Target: "/proc", Source: "proc"}} {
		if err := r.mountNew(m); err != nil {
			return failed("mount "+m.Source+" on "+m.Target, err)
		}
	}
	if err := r.makeDir(filesDir); err != nil {
		return err
	}
	if err := writeFile(newRoot+emptyFile, ""); err != nil {
		return err
	}
	// A further user namespace would hand commands a fresh set of capabilities.
	return writeFile(newRoot+"/proc/sys/user/max_user_namespaces", "0")
}

func (r *rootBuilder) mountNew(m Mount) error {
	if err := r.makeDir(m.Target); err != nil {
		return err
	}
	return syscall.Mount(m.Source, newRoot+m.Target, m.Source, syscall.MS_NOSUID, m.Options)
}

// Where the files that cover the host's are kept.
const (
	filesDir  = "/run/files"
	emptyFile = filesDir + "/empty"
)

func (r *rootBuilder) apply(m Mount) error {
	switch m.Kind {
	case ReadOnly:
		if err := r.bind(m.Source, m.Target); err != nil {
			return err
		}
		// Make it read-only now, so that creating a later mount point cannot write to the host.
		return setAttributes(m.Target, atRecursive, attrReadOnly, 0)
	case Prepared:
		return r.attach(m)
	case Writable:
		r.writable = append(r.writable, m.Target)
		return r.bind(m.Source, m.Target)
	case Overlay:
		r.writable = append(r.writable, m.Target)
		return r.overlay(m)
	case Link:
		if err := r.makeDir(path.Dir(m.Target)); err != nil {
			return err
		}
		return os.Symlink(m.Source, newRoot+m.Target)
	case File:
		r.files++
		source := newRoot + filesDir + "/" + strconv.Itoa(r.files)
		if err := writeFile(source, m.Source); err != nil {
			return err
		}
		return r.bind(source, m.Target)
	case Mask:
		return r.mask(m.Target)
	case Kernel:
		r.writable = append(r.writable, m.Target)
		return r.mountNew(m)
	case Setting:
		_ = writeFile(newRoot+m.Target, m.Source) // the host's own limit holds instead
		return nil
	default:
		return errors.New("unknown kind")
	}
}

func (r *rootBuilder) bind(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := r.makeMountPoint(target, info.IsDir()); err != nil {
		return err
	}
	return r.mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "")
}

func (r *rootBuilder) attach(m Mount) error {
	tree, err := strconv.Atoi(m.Source)
	if err != nil {
		return err
	}
	defer closeAll([]int{tree})
	if err := r.makeDir(m.Target); err != nil {
		return err
	}
	target, err := syscall.BytePtrFromString(newRoot + m.Target)
	if err != nil {
		return err
	}
	r.forgetUnder(m.Target)
	var noPath byte
	_, _, errno := syscall.Syscall6(sysMoveMount, uintptr(tree), uintptr(unsafe.Pointer(&noPath)), 0, uintptr(unsafe.Pointer(target)), fromDescriptor, 0)
	return asError(errno)
}

func (r *rootBuilder) overlay(m Mount) error {
	if err := r.makeDir(m.Target); err != nil {
		return err
	}
	// Volatile, or unmounting would sync the host's whole file system.
	options := "userxattr,volatile"
	for _, layer := range [][2]string{{"lowerdir", m.Lower}, {"upperdir", m.Source}, {"workdir", m.Work}} {
		// By descriptor, since commas and colons in a path would read as syntax.
		fd, err := syscall.Open(layer[1], openPath|syscall.O_CLOEXEC, 0)
		if err != nil {
			return failed("open "+layer[1], err)
		}
		defer closeAll([]int{fd})
		options += "," + layer[0] + "=/proc/self/fd/" + strconv.Itoa(fd)
	}
	return r.mount("overlay", m.Target, "overlay", 0, options)
}

func (r *rootBuilder) mask(target string) error {
	info, err := os.Lstat(newRoot + target)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return nil // out of the commands' reach as well
	case err != nil:
		return err
	case info.IsDir():
		return r.mount("tmpfs", target, "tmpfs", 0, "mode=755")
	default:
		return r.mount(newRoot+emptyFile, target, "", syscall.MS_BIND, "")
	}
}

func (r *rootBuilder) mount(source, target, kind string, flags uintptr, options string) error {
	r.forgetUnder(target)
	return syscall.Mount(source, newRoot+target, kind, flags, options)
}

// forgetUnder drops what is known of the folders under target, which a mount is about to cover.
func (r *rootBuilder) forgetUnder(target string) {
	for dir := range r.dirs {
		if len(dir) > len(target) && dir[:len(target)+1] == target+"/" {
			delete(r.dirs, dir)
		}
	}
}

func (r *rootBuilder) makeDir(dir string) error { return r.makeMountPoint(dir, true) }

// makeMountPoint follows no symbolic link: an earlier sandbox may have left
// one in a writable folder, and until the root changes it would lead to the host.
func (r *rootBuilder) makeMountPoint(target string, isDir bool) error {
	if r.dirs[target] {
		return nil
	}
	if err := r.makeDir(path.Dir(target)); err != nil {
		return err
	}
	info, err := os.Lstat(newRoot + target)
	switch {
	case err == nil && info.Mode()&fs.ModeSymlink != 0:
		err = errors.New(target + " is a symbolic link")
	case errors.Is(err, fs.ErrNotExist) && isDir:
		err = os.Mkdir(newRoot+target, 0o755)
	case errors.Is(err, fs.ErrNotExist):
		err = syscall.Mknod(newRoot+target, syscall.S_IFREG|0o644, 0)
	}
	r.dirs[target] = isDir && err == nil
	return err
}

// makeReadOnly covers /proc too. Many of its files check only for root's user ID,
// which commands have on the host if the harness runs as root.
func (r *rootBuilder) makeReadOnly() error {
	if err := setAttributes("/", atRecursive, attrReadOnly|attrNoSetuid, 0); err != nil {
		return err
	}
	for _, target := range r.writable {
		if err := setAttributes(target, 0, 0, attrReadOnly); err != nil {
			return failed(target, err)
		}
	}
	return nil
}

func setAttributes(target string, flags uintptr, set, unset uint64) error {
	name, err := syscall.BytePtrFromString(newRoot + target)
	if err != nil {
		return err
	}
	attributes := [4]uint64{set, unset}
	_, _, errno := syscall.Syscall6(sysMountSetattr, 0, uintptr(unsafe.Pointer(name)), flags, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	return asError(errno)
}

// pivot stacks the old root on the new one and then lets go of it.
func pivot() error {
	if err := syscall.Chdir(newRoot); err != nil {
		return err
	}
	if err := syscall.PivotRoot(".", "."); err != nil {
		return err
	}
	return syscall.Unmount(".", syscall.MNT_DETACH)
}
