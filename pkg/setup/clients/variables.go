package clients

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// VariableReference matches ${NAME}, ${env:NAME} and ${NAME:-default}. Its groups are the name and the default.
var VariableReference = lazy.Regexp(`\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}`)

// An Expander fills in the variables of one entry from this process's environment, as its client would.
type Expander struct {
	Client  Client
	Written Entry
	// Unset is the last variable that had neither a value nor a default.
	Unset string
}

// FillsIn reports whether the client fills in any variables.
func (e *Expander) FillsIn() bool { return e.Client != Desktop && e.Client != Codex }

// Entry returns the entry with its command, arguments and environment filled in.
func (e *Expander) Entry() Entry {
	entry := e.Written
	entry.Command, entry.Args, entry.Env = e.Expand(entry.Command), nil, map[string]string{}
	for _, arg := range e.Written.Args {
		entry.Args = append(entry.Args, e.Expand(arg))
	}
	for name, value := range e.Written.Env {
		entry.Env[name] = e.Expand(value)
	}
	return entry
}

// Expand returns a part of the entry with its variables filled in.
func (e *Expander) Expand(text string) string {
	if !e.FillsIn() {
		return text
	}
	return VariableReference().ReplaceAllStringFunc(text, func(reference string) string {
		groups := VariableReference().FindStringSubmatch(reference)
		name, fallback := groups[1], groups[2]
		if name == "userHome" {
			home, _ := os.UserHomeDir()
			return home
		}
		value, isSet := os.LookupEnv(name)
		_, isInEntry := e.Written.Env[name]
		if !isSet && isInEntry && slices.Contains(e.Written.Args, text) {
			return reference // It is for the server to fill in, as mcp-remote does.
		}
		if !isSet && !strings.Contains(reference, ":-") {
			e.Unset = name
		}
		return cmp.Or(value, fallback)
	})
}
