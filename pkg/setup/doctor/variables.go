package doctor

import (
	"maps"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

var (
	// shellVariable matches a value that is written for a shell to fill in, such as $PATH:/bin or %APPDATA%.
	shellVariable = lazy.Regexp(`^\$[A-Z_]+(?:$|[/:])|[:;]\$[A-Z_]+|\$\{[A-Za-z_]+\}|%[A-Z_]{3,}%`)
	// placeholder matches a value that was left as a README has it, such as <token> or your_key_here.
	placeholder = lazy.Regexp(`(?i)^(?:<.*>|your[_ -].*|.*[_ -]here|changeme|x{4,}|\.\.\.)$`)
)

// expandVariables sets the server's entry to the written one with its variables filled in as the client does. If a
// value is not known here, it adds a finding and returns false.
func (s *server) expandVariables() bool {
	e := clients.Expander{Client: s.client, Written: s.written}
	s.entry = e.Entry()
	if cwd := e.Expand(s.written.Field("cwd").Str); cwd != "" && s.client == clients.VSCode {
		s.launcher.Dir = cwd
	}
	if e.Unset != "" && s.client == clients.Code {
		s.add(warning("unset-variable", "it uses ${"+e.Unset+"}, which is not set here, so it was not started",
			"export "+e.Unset+" where you start Claude Code"))
		return false
	}
	if e.Unset != "" || e.FillsIn() && s.written.Field("envFile").Exists() {
		s.add(note("not-started", "it needs values that only the client has, so it was not started"))
		return false
	}
	return true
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
