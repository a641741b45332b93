// Package netenv knows the environment variables that name proxies and package mirrors. Case does not matter.
package netenv

import (
	"slices"
	"strings"
)

var proxies = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}

var mirrors = []string{
	"PIP_FIND_LINKS", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL", "UV_DEFAULT_INDEX",
	"NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
	"GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "RUSTUP_DIST_SERVER",
}

// IsProxy reports whether a variable is a proxy setting.
func IsProxy(name string) bool { return slices.Contains(proxies, strings.ToUpper(name)) }

// IsMirror reports whether a variable is a package mirror's setting.
func IsMirror(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(mirrors, name) || strings.HasPrefix(name, "BUNDLE_MIRROR__")
}
