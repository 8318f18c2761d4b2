// Package version names the build.
package version

import (
	"runtime/debug"
	"strings"
)

// Version is set by the linker in a release build.
var Version = "0.1.0-dev"

// OfModule returns the version of a library that is linked in, without its "v".
func OfModule(path string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == path {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return "unknown"
}
