package sandbox

import (
	_ "embed"
	"path/filepath"
	"strings"
)

// This file has what commands need on macOS, whose programs ask the system for their folders and not the environment.
// It is built everywhere, so that it is tested everywhere.

//go:embed mktemp.sh
var mktempStandIn []byte

// macToolchains are those in the home folder's Library.
var macToolchains = []string{
	"Library/Python", "Library/Java/JavaVirtualMachines", "Library/Android/sdk", "Library/Caches/pypoetry/virtualenvs",
	"Library/Application Support/fnm", "Library/Application Support/pipx",
}

// homebrewsData has the databases and passwords of the person's services, among Homebrew's programs.
var homebrewsData = strings.Fields("/opt/homebrew/var /usr/local/var")

// macVariables returns the variables that point Apple's programs, and Go's, at the commands' private folders.
func macVariables(temp, cache string) map[string]string {
	return map[string]string{
		// The shared one names programs that run outside the fence, so commands must not write that.
		"xcrun_db":                filepath.Join(cache, "xcrun_db"),
		"CLANG_MODULE_CACHE_PATH": filepath.Join(cache, "clang"),
		"GOPLSCACHE":              filepath.Join(cache, "gopls"),
		"GOLANGCI_LINT_CACHE":     filepath.Join(cache, "golangci-lint"),
		"STATICCHECK_CACHE":       filepath.Join(cache, "staticcheck"),
		// Seatbelt's "localhost" does not match 127.0.0.1 as a socket for IPv6 spells it.
		"JAVA_TOOL_OPTIONS": javaTempOption(temp) + " -Djava.net.preferIPv4Stack=true",
	}
}

// javaTempOption returns the option that gives Java a temporary folder, since it takes no notice of TMPDIR.
func javaTempOption(temp string) string { return `"-Djava.io.tmpdir=` + temp + `"` }
