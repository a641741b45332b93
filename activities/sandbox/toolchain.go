package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// toolchain is what the host has installed, as found from its PATH.
type toolchain struct {
	home  string
	path  []string // the absolute folders of PATH
	roots []string // folders and files that the tools need
	env   []string // variables that their shims need
}

// manager is a program that installs toolchains under one root.
type manager struct {
	variable string   // tells its shims where the root is
	folders  []string // the root's usual names
	program  string   // what its shims run, if that may lie outside the root
}

var managers = []manager{
	{variable: "RBENV_ROOT", folders: []string{".rbenv", "rbenv"}},
	{variable: "PYENV_ROOT", folders: []string{".pyenv", "pyenv"}},
	{variable: "NODENV_ROOT", folders: []string{".nodenv"}},
	{variable: "GOENV_ROOT", folders: []string{".goenv"}},
	{variable: "JENV_ROOT", folders: []string{".jenv"}},
	{variable: "NVM_DIR", folders: []string{".nvm"}},
	{variable: "VOLTA_HOME", folders: []string{".volta"}},
	{variable: "SDKMAN_DIR", folders: []string{".sdkman"}},
	{variable: "rvm_path", folders: []string{".rvm"}},
	{variable: "HOMEBREW_PREFIX", folders: []string{".linuxbrew"}},
	{variable: "ASDF_DATA_DIR", folders: []string{".asdf"}, program: "asdf"},
	{variable: "MISE_DATA_DIR", folders: []string{"share/mise"}, program: "mise"},
}

// runtimes are the programs whose installations are looked for wherever they lie.
var runtimes = []string{"bash", "git", "ruby", "node", "python3", "go", "java", "perl", "php", "bun", "deno", "uv"}

func findToolchain(getenv func(string) string) toolchain {
	t := toolchain{home: filepath.Join("/", getenv("HOME"))}
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && !slices.Contains(t.path, dir) {
			t.path = append(t.path, dir)
		}
	}
	for _, m := range managers {
		t.addManager(m, getenv(m.variable))
	}
	for _, name := range runtimes {
		t.addProgram(name)
	}
	t.addRust(getenv("RUSTUP_HOME"))
	t.addGems(getenv("GEM_HOME") + ":" + getenv("GEM_PATH"))
	for _, name := range []string{"JAVA_HOME", "RBENV_VERSION", "PYENV_VERSION", "NODENV_VERSION", "RUSTUP_TOOLCHAIN"} {
		if value := getenv(name); value != "" {
			t.env = append(t.env, name+"="+value)
		}
	}
	return t
}

// add makes a folder visible in sandboxes, unless it contains the whole home.
func (t *toolchain) add(root string) bool {
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil || !filepath.IsAbs(root) || hostpath.Holds(resolved, hostpath.Resolve(t.home)) {
		return false
	}
	t.roots = append(t.roots, filepath.Clean(root))
	return true
}

func (t *toolchain) addManager(m manager, configured string) {
	for _, dir := range t.path {
		if root := m.rootOf(dir, configured); root != "" && t.add(root) {
			t.env = append(t.env, m.variable+"="+root)
			t.addProgram(m.program)
			return
		}
	}
}

func (m manager) rootOf(dir, configured string) string {
	if filepath.IsAbs(configured) && hostpath.Holds(filepath.Clean(configured), dir) {
		return configured
	}
	for _, folder := range m.folders {
		if before, _, found := strings.Cut(dir+"/", "/"+folder+"/"); found {
			return before + "/" + folder
		}
	}
	return ""
}

// addProgram shows the installation that a program belongs to, both where PATH
// finds it and where its links lead; failing that, the program alone.
func (t *toolchain) addProgram(name string) {
	program := lookPath(t.path, name)
	if program == "" {
		return
	}
	for _, file := range []string{program, hostpath.Resolve(program)} {
		if prefix := filepath.Dir(filepath.Dir(file)); !isInstallation(prefix, file) || !t.add(prefix) {
			t.add(file)
		}
	}
}

// isInstallation reports whether prefix is an installation, with bin/PROGRAM and lib. A project's
// checkout, a home and ~/.local can look the same, but hold the user's own files.
func isInstallation(prefix, program string) bool {
	has := func(name string) bool { return hostpath.Exists(filepath.Join(prefix, name)) }
	return filepath.Base(filepath.Dir(program)) == "bin" && filepath.Base(prefix) != ".local" &&
		has("lib") && !has(".git") && !has(".ssh") && !has(".profile")
}

// addRust shows cargo's programs, but not the folder above with its tokens.
func (t *toolchain) addRust(rustupHome string) {
	cargo := lookPath(t.path, "cargo")
	if cargo == "" {
		return
	}
	if bin := filepath.Dir(cargo); hostpath.Exists(filepath.Join(bin, "rustup")) && filepath.Base(filepath.Dir(bin)) != ".local" {
		t.add(bin)
	} else {
		t.addProgram("cargo")
	}
	if rustupHome == "" {
		rustupHome = filepath.Join(t.home, ".rustup")
	}
	if t.add(rustupHome) {
		t.env = append(t.env, "RUSTUP_HOME="+rustupHome)
	}
}

// addGems keeps the host's gems usable although GEM_HOME moves.
func (t *toolchain) addGems(list string) {
	if dirs := slices.DeleteFunc(filepath.SplitList(list), func(dir string) bool { return !t.add(dir) }); len(dirs) > 0 {
		t.env = append(t.env, "GEM_PATH="+strings.Join(dirs, ":")+":") // the last colon keeps Ruby's own folders
	}
}

func findBash(path []string) (string, error) {
	if bash := lookPath(path, "bash"); bash != "" {
		return bash, nil
	}
	return "", errors.New("the sandbox has no bash: install it in a system folder on PATH")
}

// lookPath returns the first program of that name in the folders, or "".
func lookPath(path []string, name string) string {
	for _, dir := range path {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file
		}
	}
	return ""
}
