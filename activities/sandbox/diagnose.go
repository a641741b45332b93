package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// Finding is one thing that Diagnose tried.
type Finding struct {
	Name        string
	OK          bool
	Detail, Fix string
}

// commonTools are reported on if the host has them.
var commonTools = []string{"ruby", "bundle", "node", "npm", "python3", "go", "cargo", "java", "make", "cc"}

const probeTimeout = 20 * time.Second

// Diagnose tries the native sandbox, the host's common toolchains in it, and
// the programs in requires. It says how to fix whatever does not work.
func Diagnose(ctx context.Context, requires []string) []Finding {
	backend, err := probeOnce()
	var unavailable *unavailableError
	if errors.As(err, &unavailable) {
		return []Finding{{Name: "sandbox", Detail: unavailable.cause, Fix: unavailable.fix}}
	}
	return backend.diagnose(ctx, requires)
}

func (n *native) diagnose(ctx context.Context, requires []string) []Finding {
	findings := []Finding{{Name: "sandbox", OK: true, Detail: "native, on Linux namespaces"}}
	err := withScratch(func(spec Spec, _ Folder) error {
		box, err := n.Start(ctx, spec)
		if err != nil {
			return err
		}
		findings = append(findings, basicFindings(ctx, box)...)
		findings = append(findings, n.overlayFinding())
		for _, name := range n.toolsToTry(requires) {
			findings = append(findings, n.toolFinding(ctx, box, name))
		}
		return errors.Join(ctx.Err(), box.Close())
	})
	if err != nil {
		return []Finding{{Name: "sandbox", Detail: err.Error()}}
	}
	return findings
}

func basicFindings(ctx context.Context, box Sandbox) []Finding {
	var findings []Finding
	for _, probe := range []struct{ name, script, fix string }{
		{"bash", `echo "$BASH_VERSION"`, "install bash"},
		{"git", `git init -q . 2>/dev/null; git commit -q --allow-empty -m probe && git --version`, "install git in a system folder"},
		// Some kernels give every network namespace idle tunnel devices, so look at routes.
		{"network", `! grep -v '^Iface' /proc/net/route && echo "closed, but for its own loopback"`, "report this as a bug in nightlab"},
	} {
		output, err := runChecked(ctx, box, Command{Script: probe.script})
		if err != nil {
			findings = append(findings, Finding{Name: probe.name, Detail: err.Error(), Fix: probe.fix})
		} else {
			findings = append(findings, Finding{Name: probe.name, OK: true, Detail: output})
		}
	}
	return findings
}

// overlayFinding is OK either way: without overlays trials only start slower.
func (n *native) overlayFinding() Finding {
	if n.overlayErr == nil {
		return Finding{Name: "overlay", OK: true, Detail: "large ignored folders are shared between trials"}
	}
	return Finding{
		Name: "overlay", OK: true,
		Detail: "unavailable, so workspaces are copied in full: " + n.overlayErr.Error(),
		Fix:    "keep the lab and TMPDIR on a local disk such as ext4, XFS or Btrfs",
	}
}

func (n *native) toolsToTry(requires []string) []string {
	names := slices.DeleteFunc(slices.Clone(commonTools), func(name string) bool { return lookPath(n.host.tools.path, name) == "" })
	for _, name := range requires {
		if !slices.Contains(names, name) && name != "bash" && name != "git" {
			names = append(names, name)
		}
	}
	return names
}

func (n *native) toolFinding(ctx context.Context, box Sandbox, name string) Finding {
	onHost := lookPath(n.host.tools.path, name)
	found, err := runChecked(ctx, box, Command{Script: `type -P -- "$1"`, Args: []string{name}})
	switch {
	case err != nil && onHost == "":
		return Finding{Name: name, Detail: "not found on PATH", Fix: "install " + name + ", or add its folder to PATH"}
	case err != nil:
		return Finding{Name: name, Detail: onHost + " is hidden inside the sandbox", Fix: showFix(onHost)}
	case onHost != "" && found != onHost:
		return Finding{Name: name, Detail: onHost + " is hidden inside the sandbox, which runs " + found + " instead", Fix: showFix(onHost)}
	}
	// A shim can be there while what it starts is not. Only known tools are run.
	if slices.Contains(commonTools, name) {
		if _, err := runChecked(ctx, box, Command{Script: `"$1" --version 2>/dev/null || "$1" version`, Args: []string{name}}); err != nil {
			return Finding{Name: name, Detail: found + " does not run inside the sandbox: " + err.Error(),
				Fix: "if it runs on the host, add the folders that it needs to sandbox.read_only in the experiment file"}
		}
	}
	return Finding{Name: name, OK: true, Detail: found}
}

func showFix(program string) string {
	dirs := []string{filepath.Dir(program), folderNeededBy(hostpath.Resolve(program))}
	if hostpath.Holds(dirs[1], dirs[0]) {
		dirs = dirs[1:]
	}
	return "add " + strings.Join(dirs, " and ") + " to sandbox.read_only in the experiment file"
}

// folderNeededBy gives the folder that holds a program's file and the files that it loads.
func folderNeededBy(file string) string {
	if folder := npmFolderOf(file); folder != "" {
		return folder
	}
	if prefix := filepath.Dir(filepath.Dir(file)); isInstallation(prefix, file) {
		return prefix
	}
	return filepath.Dir(file)
}

// npmFolderOf gives the folder with a file's npm package and its dependencies, or "" if it is in no package.
func npmFolderOf(file string) string {
	above, below, found := strings.Cut(filepath.Dir(file)+"/", "/node_modules/")
	if !found {
		return ""
	}
	modules := above + "/node_modules"
	if filepath.Base(above) != "lib" {
		return modules // a project's packages have their dependencies beside them, and global ones inside
	}
	name, rest, _ := strings.Cut(below, "/")
	if strings.HasPrefix(name, "@") {
		scoped, _, _ := strings.Cut(rest, "/")
		return filepath.Join(modules, name, scoped)
	}
	return filepath.Join(modules, name)
}

// runChecked returns a short command's output, and treats a non-zero exit code as an error.
func runChecked(ctx context.Context, box Sandbox, command Command) (string, error) {
	command.Timeout, command.MaxOutput = probeTimeout, 1<<10
	result, err := box.Run(ctx, command)
	output := strings.TrimSpace(result.Output)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit %d: %q", result.ExitCode, output)
	}
	return output, err
}

// unavailableError says why this machine cannot run the native sandbox.
type unavailableError struct{ cause, fix string }

func (e *unavailableError) Error() string {
	return "the native sandbox cannot start: " + e.cause + "; " + e.fix
}

// explainUnavailable finds the likely cause of a failed first start. read returns a file
// under /proc, or "".
func explainUnavailable(err error, read func(name string) string) *unavailableError {
	var known *unavailableError
	if errors.As(err, &known) {
		return known
	}
	because := func(cause, fix string) *unavailableError {
		return &unavailableError{cause: cause + " (" + err.Error() + ")", fix: fix}
	}
	// The supervisor's errors arrive as text.
	is := func(errno syscall.Errno) bool { return strings.Contains(err.Error(), errno.Error()) }
	refused := is(syscall.EPERM) || is(syscall.EACCES)
	switch {
	case read("sys/user/max_user_namespaces") == "0":
		return because("user namespaces are turned off", "run `sudo sysctl -w user.max_user_namespaces=15000`")
	case refused && read("sys/kernel/unprivileged_userns_clone") == "0":
		return because("only root may make user namespaces", "run `sudo sysctl -w kernel.unprivileged_userns_clone=1`")
	case refused && strings.Contains(read("self/status"), "Seccomp:\t2"):
		return because("a seccomp filter, as in a container, forbids namespaces",
			"run nightlab outside the container, or start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`")
	case refused && read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return because("AppArmor restricts user namespaces, as Ubuntu has since 23.10",
			"give nightlab an AppArmor profile that allows `userns` (see docs/sandbox.md), or run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`")
	case refused && strings.Contains(err.Error(), "mount proc"):
		return because("parts of /proc are covered, as in a container", "start the container with `--security-opt systempaths=unconfined`")
	case is(syscall.ENOSYS):
		return because("the kernel is too old", "use Linux 5.12 or later")
	default:
		return because("a trial start failed", "it needs bash, and Linux 5.12 or later with user namespaces allowed")
	}
}

func readProc(name string) string { return strings.TrimSpace(readOrEmpty("/proc/" + name)) }
