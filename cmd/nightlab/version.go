package main

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// pseudoVersion is how Go names a commit that has no tag.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`)

func buildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return info
}

// describeBuild is what --version prints.
func describeBuild(info *debug.BuildInfo) string {
	return fmt.Sprintf("%s\nsource:     %s\nlab format: %d\nplatform:   %s/%s, %s",
		info.Main.Version, sourceOf(info), notebook.LabFormat, runtime.GOOS, runtime.GOARCH, info.GoVersion)
}

// sourceOf names the commit. `go install` of a tag records none, only the module's checksum.
func sourceOf(info *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	commit := settings["vcs.revision"]
	if found := pseudoVersion.FindStringSubmatch(info.Main.Version); commit == "" && found != nil {
		commit = found[1]
	}
	switch {
	case settings["vcs.modified"] == "true":
		return "commit " + commit + ", with changes"
	case commit != "":
		return "commit " + commit
	case info.Main.Sum != "":
		return "module " + info.Main.Sum
	}
	return "not recorded; build in a git checkout, with -buildvcs=true"
}
