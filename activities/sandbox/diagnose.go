package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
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
// the programs in requires. It says how to mend whatever does not work.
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
		findings = append(findings, basics(ctx, box)...)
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

func basics(ctx context.Context, box Sandbox) []Finding {
	var findings []Finding
	for _, probe := range []struct{ name, script, fix string }{
		{"bash", `echo "$BASH_VERSION"`, "install bash"},
		{"git", `git init -q . 2>/dev/null; git commit -q --allow-empty -m probe && git --version`, "install git in a system folder"},
		// Some kernels give every network namespace idle tunnel devices, so look at routes.
		{"network", `! grep -v '^Iface' /proc/net/route && echo "closed, but for its own loopback"`, "report this as a bug in nightlab"},
	} {
		output, err := succeed(ctx, box, Command{Script: probe.script})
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
	found, err := succeed(ctx, box, Command{Script: `type -P -- "$1"`, Args: []string{name}})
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
		if _, err := succeed(ctx, box, Command{Script: `"$1" --version 2>/dev/null || "$1" version`, Args: []string{name}}); err != nil {
			return Finding{Name: name, Detail: found + " does not run inside the sandbox: " + err.Error(),
				Fix: "if it runs on the host, add the folders that it needs to sandbox.read_only in the experiment file"}
		}
	}
	return Finding{Name: name, OK: true, Detail: found}
}

func showFix(program string) string {
	dirs := []string{filepath.Dir(program), filepath.Dir(resolve(program))}
	if prefix := filepath.Dir(dirs[1]); isInstallation(prefix, resolve(program)) {
		dirs[1] = prefix
	}
	if hostpath.Holds(dirs[1], dirs[0]) {
		dirs = dirs[1:]
	}
	return "add " + strings.Join(dirs, " and ") + " to sandbox.read_only in the experiment file"
}

// succeed returns a short command's output, and takes failure for an error.
func succeed(ctx context.Context, box Sandbox, command Command) (string, error) {
	command.Timeout, command.MaxOutput = probeTimeout, 1<<10
	result, err := box.Run(ctx, command)
	output := strings.TrimSpace(result.Output)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit %d: %q", result.ExitCode, output)
	}
	return output, err
}
