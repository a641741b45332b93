package sandbox

import (
	"errors"
	"strings"
	"syscall"
)

// unavailableError says why this machine cannot run the native sandbox.
type unavailableError struct{ cause, fix string }

func (e *unavailableError) Error() string {
	return "the native sandbox cannot start: " + e.cause + "; " + e.fix
}

// explain finds the likely cause of a failed first start. read returns a file
// under /proc, or "".
func explain(err error, read func(name string) string) *unavailableError {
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
