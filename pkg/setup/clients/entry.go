package clients

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// An Entry tells a client how to start one server.
type Entry struct {
	// Type is the transport, such as "stdio". Only some clients state it.
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Other is a JSON object of the entry's remaining fields, so that an edit keeps them.
	Other jsontext.Value `json:",embed"` //nolint:staticcheck // It is an option of this JSON package.
}

// Argv returns the command and its arguments.
func (e Entry) Argv() []string { return append([]string{e.Command}, e.Args...) }

// Field returns one of the fields in Other, such as "cwd".
func (e Entry) Field(name string) gjson.Result { return gjson.GetBytes(e.Other, name) }

// Program returns the name of the program that the entry starts, also through WSL or BundleArgs, as programName spells
// it.
func (e Entry) Program() string {
	inner, _ := e.InsideWSL()
	return programName(cmp.Or(e.Bundled(), inner.Command))
}

// Bundled returns the path of the program that the entry starts through BundleArgs, or "" if it does not.
func (e Entry) Bundled() string {
	if len(e.Args) > 2 && e.Args[1] == bundleScript {
		return e.Args[2]
	}
	return ""
}

// WithFlag returns the entry with a flag before the other arguments of its program.
func (e Entry) WithFlag(flag string) Entry {
	at := 0
	if e.Bundled() != "" {
		at = len(BundleArgs(""))
	}
	e.Args = slices.Insert(slices.Clone(e.Args), at, flag)
	return e
}

// programName returns the last part of a Unix or a Windows path, in lower case and without ".exe".
func programName(command string) string {
	base := command[strings.LastIndexAny(command, `/\`)+1:]
	return strings.TrimSuffix(strings.ToLower(base), ".exe")
}

// bundleScript makes the programs beside $0 executable, and starts that. It has no braces, which Desktop would fill in.
const bundleScript = `chmod +x "$(dirname "$0")"/* 2>/dev/null; exec "$0" "$@"`

// BundleArgs returns the arguments with which /bin/sh starts a bundle's program. Desktop may unpack every file of a
// bundle with the mode 0600.
func BundleArgs(program string, args ...string) []string {
	return append([]string{"-c", bundleScript, program}, args...)
}

// URL returns the address of a remote server's entry, under whichever name its client has for that, or "".
func (e Entry) URL() string {
	return cmp.Or(e.Field("url").Str, e.Field("serverUrl").Str, e.Field("httpUrl").Str)
}

// GatewayArgs returns the arguments after `drawbridge serve`, and reports whether the entry starts that.
func (e Entry) GatewayArgs() (args []string, isGateway bool) {
	inner, _ := e.InsideWSL()
	if e.Program() != catalog.CommandLine || len(inner.Args) == 0 || inner.Args[0] != "serve" {
		return nil, false
	}
	return inner.Args[1:], true
}
