package sandbox

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/netenv"
)

// Who commands run as.
const (
	userName  = "sandbox"
	userEmail = "sandbox@nightlab.invalid"
)

// folderPaths are a sandbox's folders, as its commands see them.
type folderPaths struct{ workspace, home, tmp, checks string }

// baseEnv returns the variables that commands have on every backend.
func baseEnv(at folderPaths, path []string, spec Spec) []string {
	installed := []string{at.home + "/.local/bin", at.home + "/.gem/bin", at.home + "/.cargo/bin", at.home + "/go/bin"}
	env := []string{
		"PATH=" + strings.Join(append(installed, path...), ":"),
		"HOME=" + at.home,
		"TMPDIR=" + at.tmp,
		"PWD=" + at.workspace,
		"USER=" + userName,
		"LOGNAME=" + userName,
		"SHELL=/bin/bash",
		"LANG=C.UTF-8",
		"TERM=dumb",
		"PAGER=cat",
		"GIT_EDITOR=true",
		"GEM_HOME=" + at.home + "/.gem",
		"NPM_CONFIG_PREFIX=" + at.home + "/.local",
		"CARGO_HOME=" + at.home + "/.cargo",
		"GOFLAGS=-modcacherw", // or the private home could not be deleted
	}
	if at.checks != "" {
		env = append(env, "CHECKS="+at.checks)
	}
	return append(env, slices.DeleteFunc(os.Environ(), func(entry string) bool { return !spec.passesOn(entry) })...)
}

// mergeEnv returns env with extra added, and each name only at its last value.
func mergeEnv(env, extra []string) []string {
	return (&exec.Cmd{Env: slices.Concat(env, extra)}).Environ()
}

var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
	"NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "PIP_CERT", "BUNDLE_SSL_CA_CERT", "CARGO_HTTP_CAINFO",
}

// pathVariables name certificate files and local mirrors.
var pathVariables = append([]string{"PIP_FIND_LINKS"}, certificateVariables...)

// passesOn reports whether commands get a variable of the host. It uses a list of allowed names, so that no API key gets in.
func (s Spec) passesOn(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	name = strings.ToUpper(name)
	switch {
	case slices.Contains(certificateVariables, name):
		return s.Network || s.Mirrors || s.Certificates
	case netenv.IsMirror(name):
		return s.Network || s.Mirrors
	default:
		return s.Network && netenv.IsProxy(name)
	}
}
