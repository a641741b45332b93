package agents

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// maxFolderFiles limits a folder that the user names, since all of it is read before each ticket.
const maxFolderFiles = 100_000

// Install is a program on this machine, and the smallest set of files that it needs.
type Install struct {
	File string // with its links followed, unless it is the Python of a virtual environment
	Root string // File itself, or a folder that holds it
	// Fixed lists the folders that must appear in the sandbox at their host paths.
	Fixed []string
	// Build tells this installation from any other version of it.
	Build string

	parts []string // the files whose content is the build
}

// Inspect describes the program at path, without running it. With a folder, that
// is the installation, and path may be empty.
func Inspect(path, folder string) (install Install, err error) {
	if path != "" {
		if install.File, err = executable(path); err != nil {
			return install, err
		}
		install.Root, install.parts = install.File, []string{install.File}
	}
	var version string
	switch venv := filepath.Dir(filepath.Dir(install.File)); {
	case folder != "":
		err = install.inFolder(folder)
	case strings.Contains(install.File, nodeModules):
		version, err = install.inNodePackage()
	case hostpath.IsFile(filepath.Join(venv, "pyvenv.cfg")):
		err = install.inVenv(venv)
	}
	if err != nil {
		return install, err
	}
	sum, err := install.sum()
	install.Build = strings.TrimSpace(version + " sha256:" + sum)
	return install, err
}

func executable(path string) (string, error) {
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fmt.Errorf("there is no program at %s; correct the path", path)
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return "", fmt.Errorf("%s is not an executable file; name the program itself, or run chmod +x on it", path)
	}
	// Python finds its environment by the path that it is run at.
	if bin, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && hostpath.IsFile(filepath.Join(filepath.Dir(bin), "pyvenv.cfg")) {
		if name := filepath.Base(path); strings.HasPrefix(name, "python") {
			return filepath.Join(bin, name), nil
		}
	}
	return file, nil
}

const nodeModules = "/node_modules/"

// inNodePackage takes the outermost node_modules, where a package's dependencies may lie.
func (i *Install) inNodePackage() (version string, err error) {
	before, _, _ := strings.Cut(i.File, nodeModules)
	i.Root = filepath.Clean(before + nodeModules)
	for dir := filepath.Dir(i.File); dir != i.Root && version == ""; dir = filepath.Dir(dir) {
		manifest, err := os.ReadFile(filepath.Join(dir, "package.json"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		version = gjson.GetBytes(manifest, "version").Str
	}
	return version, nil
}

// inVenv adds the Python that the environment was made from, which uv and pipx may not put on PATH.
func (i *Install) inVenv(venv string) (err error) {
	python, err := filepath.EvalSymlinks(filepath.Join(venv, "bin", "python"))
	if err != nil {
		return fmt.Errorf("the Python of %s is gone; install the agent again", venv)
	}
	i.Root, i.Fixed = venv, []string{venv}
	if prefix := filepath.Dir(filepath.Dir(python)); filepath.Base(prefix) != ".local" && checkFolder(prefix) == nil {
		i.Fixed = append(i.Fixed, prefix)
	}
	// The script only imports a package, so the installed packages' metadata identifies the build.
	i.parts, err = filepath.Glob(filepath.Join(venv, "lib", "*", "site-packages", "*.dist-info", "METADATA"))
	return errors.Join(err, checkFolder(venv))
}

func (i *Install) inFolder(folder string) (err error) {
	if i.Root, err = filepath.EvalSymlinks(folder); err != nil || hostpath.IsFile(i.Root) {
		return fmt.Errorf("%s is not a folder; name the one that holds the agent", folder)
	}
	if err := checkFolder(i.Root); err != nil {
		return err
	}
	if i.File != "" && !hostpath.Holds(i.Root, i.File) {
		return fmt.Errorf("the program %s lies outside the folder %s; name a folder that holds it", i.File, folder)
	}
	i.parts = nil
	return filepath.WalkDir(i.Root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "__pycache__"):
			return fs.SkipDir
		case len(i.parts) == maxFolderFiles:
			return fmt.Errorf("%s has over %d files; name a folder that holds only the agent", folder, maxFolderFiles)
		case entry.Type().IsRegular():
			i.parts = append(i.parts, path)
		}
		return nil
	})
}

// checkFolder refuses a folder that would show the user's home to a sandbox.
func checkFolder(folder string) error {
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); folder == "/" || err == nil && hostpath.Holds(folder, home) {
		return fmt.Errorf("%s holds your home, which a sandbox is never shown; give the agent a folder of its own", folder)
	}
	return nil
}

func (i Install) sum() (string, error) {
	var listing strings.Builder
	for _, part := range i.parts {
		file, err := os.Open(part)
		if err != nil {
			return "", err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		fmt.Fprintf(&listing, "%x %s\n", hash.Sum(nil), strings.TrimPrefix(part, i.Root))
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(listing.String()))), nil
}
