package doctor

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

var (
	// variableReference matches ${NAME}, ${env:NAME} and ${NAME:-default}. Its groups are the name and the default.
	variableReference = lazy.Regexp(`\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}`)
	// shellVariable matches a value that is written for a shell to fill in, such as $PATH:/bin or %APPDATA%.
	shellVariable = lazy.Regexp(`^\$[A-Z_]+(?:$|[/:])|[:;]\$[A-Z_]+|\$\{[A-Za-z_]+\}|%[A-Z_]{3,}%`)
	// placeholder matches a value that was left as a README has it, such as <token> or your_key_here.
	placeholder = lazy.Regexp(`(?i)^(?:<.*>|your[_ -].*|.*[_ -]here|changeme|x{4,}|\.\.\.)$`)
)

// expandVariables sets the server's entry to the written one with its variables filled in as the client does. If a
// value is not known here, it adds a finding and returns false.
func (s *server) expandVariables() bool {
	s.entry = s.written
	if s.client == clients.Desktop || s.client == clients.Codex { // These fill in none.
		return true
	}
	e := expander{written: s.written}
	s.entry.Command = e.expand(s.written.Command)
	s.entry.Args = nil
	for _, arg := range s.written.Args {
		s.entry.Args = append(s.entry.Args, e.expand(arg))
	}
	s.entry.Env = map[string]string{}
	for name, value := range s.written.Env {
		s.entry.Env[name] = e.expand(value)
	}
	if cwd := e.expand(s.written.Field("cwd").Str); cwd != "" && s.client == clients.VSCode {
		s.launcher.Dir = cwd
	}
	if e.unset != "" && s.client == clients.Code {
		s.add(warning("unset-variable", "it uses ${"+e.unset+"}, which is not set here, so it was not started",
			"export "+e.unset+" where you start Claude Code"))
		return false
	}
	if e.unset != "" || s.written.Field("envFile").Exists() {
		s.add(note("not-started", "it needs values that only the client has, so it was not started"))
		return false
	}
	return true
}

// An expander fills in the variables of one entry from this process's environment.
type expander struct {
	written clients.Entry
	// unset is the last variable that had neither a value nor a default.
	unset string
}

// expand returns a part of the entry with its variables filled in.
func (e *expander) expand(text string) string {
	return variableReference().ReplaceAllStringFunc(text, func(reference string) string {
		groups := variableReference().FindStringSubmatch(reference)
		name, fallback := groups[1], groups[2]
		if name == "userHome" {
			home, _ := os.UserHomeDir()
			return home
		}
		value, isSet := os.LookupEnv(name)
		_, isInEntry := e.written.Env[name]
		if !isSet && isInEntry && slices.Contains(e.written.Args, text) {
			return reference // It is for the server to fill in, as mcp-remote does.
		}
		if !isSet && !strings.Contains(reference, ":-") {
			e.unset = name
		}
		return cmp.Or(value, fallback)
	})
}

// checkEnv finds values in the entry's env that cannot be what the person meant.
func (s *server) checkEnv() {
	for _, name := range slices.Sorted(maps.Keys(s.entry.Env)) {
		value := s.entry.Env[name]
		switch {
		case placeholder().MatchString(value):
			s.add(warning("placeholder", name+" still has the value of an example", "put your own in"))
		case s.client == clients.Desktop && shellVariable().MatchString(value):
			text := name + " refers to a variable, which Desktop does not fill in"
			s.add(warning("unexpanded", text, "write the value out"))
		}
	}
}
