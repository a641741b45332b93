package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt",
	"/nix/store", "/gnu/store", "/var/lib/gems", "/var/lib/ca-certificates",
}

// maskedInRoots are files to hide if they are at the top of a folder that the sandbox shows.
var maskedInRoots = []string{
	"credentials", "credentials.toml", ".env", ".netrc", ".npmrc", ".pypirc", ".git-credentials", ".condarc", "pip.conf", "etc/npmrc",
	// These hooks rewrite the shims after an install, and fail it if they cannot.
	"pyenv.d/exec/pip-rehash.bash", "rbenv.d/exec/gem-rehash.bash",
}

// Where the settings written for a sandbox are.
const (
	gitConfig  = "/run/gitconfig"
	miseConfig = "/run/mise.toml"
)

// rescanAfter is how long a search for private files is trusted.
const rescanAfter = 10 * time.Second

// bindMount is a host file or folder, and its path inside the sandbox.
type bindMount struct{ source, target string }

// host is what all native sandboxes show of this machine.
type host struct {
	tools     toolchain
	configDir string // searched for files that not everyone may read
	rootOwned rootOwnedFolders
	binds     []bindMount
	links     []supervisor.Mount
	masks     []string
	env       []string

	mu      sync.Mutex
	private []string
	scanned time.Time
}

func newHost(tools toolchain, configDir string) *host {
	h := &host{tools: tools, configDir: configDir, masks: []string{"/etc/environment"}}
	h.env = append(slices.Clone(tools.env), "GIT_CONFIG_SYSTEM="+gitConfig,
		"PIP_BREAK_SYSTEM_PACKAGES=1") // lets Debian's pip fall back on the private home
	if h.uses("MISE_DATA_DIR") {
		h.env = append(h.env, "MISE_GLOBAL_CONFIG_FILE="+miseConfig)
	}
	for _, dir := range systemFolders {
		if source := hostpath.Resolve(dir); source != dir {
			h.links = append(h.links, supervisor.Mount{Kind: supervisor.Link, Target: dir, Source: source})
			dir = source
		}
		if hostpath.Exists(dir) {
			h.binds = append(h.binds, bindMount{dir, dir})
		}
	}
	h.rootOwned = protectRootOwned(h.mayHoldPrivateFiles(), mountOwnerless)
	h.links = append(h.links, supervisor.Mount{Kind: supervisor.Link, Target: "/var/tmp", Source: nativePaths.tmp})
	for _, root := range tools.roots {
		if h.checkShowable(root) != nil {
			continue // Diagnose reports the tools that this leaves out
		}
		h.binds = append(h.binds, atOwnPaths(root)...)
		// The folder above may be a system one, as /usr/local/cargo is for its bin.
		h.masks = slices.Concat(h.masks, credentialsIn(root), credentialsIn(filepath.Dir(root)))
	}
	return h
}

// mayHoldPrivateFiles lists the system folders to protect. Call it before toolchains are added to h.binds.
// /etc is searched separately, and everyone may read all of a Nix or Guix store.
func (h *host) mayHoldPrivateFiles() (dirs []string) {
	for _, s := range outermost(slices.Clone(h.binds), hostpath.Resolve(h.tools.home)) {
		if s.source != hostpath.Resolve("/etc") && filepath.Base(s.source) != "store" {
			dirs = append(dirs, s.source)
		}
	}
	return dirs
}

func (h *host) uses(variable string) bool {
	return slices.ContainsFunc(h.tools.env, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
}

// atOwnPaths mounts a path both as written and where its links lead. If the link is
// a system folder such as /bin, the sandbox has that link already, so only the second is needed.
func atOwnPaths(path string) []bindMount {
	source := hostpath.Resolve(path)
	if source == path || slices.ContainsFunc(systemFolders, func(dir string) bool { return hostpath.Holds(dir, path) && hostpath.Resolve(dir) != dir }) {
		return []bindMount{{source, source}}
	}
	return []bindMount{{source, source}, {source, path}}
}

func credentialsIn(root string) []string {
	var found []string
	for _, name := range maskedInRoots {
		if file, err := filepath.EvalSymlinks(filepath.Join(root, name)); err == nil {
			found = append(found, file)
		}
	}
	return found
}

// privateFiles lists the files to cover because not everyone may read them.
func (h *host) privateFiles() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.scanned) >= rescanAfter {
		h.private, h.scanned = findPrivate(hostpath.Resolve(h.configDir)), time.Now()
	}
	return slices.Concat(h.private, h.rootOwned.private)
}

// listeningSockets lists the host's named unix sockets. A read-only mount does
// not keep a process from connecting to one.
func listeningSockets() []string {
	var sockets []string
	for line := range strings.Lines(readProc("net/unix")) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			sockets = append(sockets, "/"+path)
		}
	}
	slices.Sort(sockets)
	return slices.Compact(sockets)
}

// settings are the files written for each sandbox, most in place of the host's.
func (h *host) settings(network bool) []supervisor.Mount {
	const id = supervisor.UserID
	hosts, resolver := "", "nameserver 127.0.0.1\n"
	if network {
		hosts, resolver = readOrEmpty("/etc/hosts")+"\n", readOrEmpty("/etc/resolv.conf")
	}
	var mounts []supervisor.Mount
	write := func(target, content string) {
		mounts = append(mounts, supervisor.Mount{Kind: supervisor.File, Target: target, Source: content})
	}
	replace := func(name, content string) {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			write(target, content)
		}
	}
	replace("/etc/passwd", "root:x:0:0::/root:/bin/bash\n"+userName+":x:"+id+":"+id+"::"+nativePaths.home+":/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")
	replace("/etc/group", "root:x:0:\n"+userName+":x:"+id+":\nnogroup:x:65534:\n")
	replace("/etc/hosts", hosts+"127.0.0.1 localhost "+supervisor.Hostname+"\n::1 localhost\n")
	replace("/etc/resolv.conf", resolver)
	write(gitConfig, "[user]\nname = "+userName+"\nemail = "+userEmail+"\n[safe]\ndirectory = *\n")
	if versions := readOrEmpty(h.tools.home + "/.tool-versions"); versions != "" {
		write(nativePaths.home+"/.tool-versions", versions)
	}
	if h.uses("MISE_DATA_DIR") {
		write(miseConfig, toolsTable(readOrEmpty(h.tools.home+"/.config/mise/config.toml")))
	}
	return mounts
}

// toolsTable keeps the default versions from mise's settings, whose other
// tables may hold secrets.
func toolsTable(settings string) string {
	var table strings.Builder
	keep := false
	for line := range strings.Lines(settings) {
		if text := strings.TrimSpace(line); strings.HasPrefix(text, "[") {
			keep = strings.HasPrefix(text, "[tools]") || strings.HasPrefix(text, "[tools.")
		}
		if keep {
			table.WriteString(line)
		}
	}
	return table.String()
}

func readOrEmpty(name string) string {
	content, err := os.ReadFile(name)
	if err != nil {
		return "" // a host need not have it
	}
	return string(content)
}
