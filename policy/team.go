package policy

import (
	"cmp"
	"fmt"
	"os/user"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// SecretVariables hold Drawbridge's own passwords. No command gets one, even if PASS_ENV names it.
var SecretVariables = []string{"STORE_URL", "OTEL_EXPORTER_OTLP_HEADERS"}

// PersonsName returns who the person is in a store that others use too.
func (s Settings) PersonsName() string {
	if s.Person != "" {
		return s.Person
	}
	var account string
	if current, err := user.Current(); err == nil {
		account = current.Username[strings.LastIndexByte(current.Username, '\\')+1:] // Windows puts a domain first.
	}
	return cmp.Or(account, "unknown")
}

var memoryName = lazy.Regexp(`^\w{0,36}$`)

// parseMemoryName returns the name of a shared memory as it is stored. Letter case, spaces and hyphens do not tell two
// apart.
func parseMemoryName(value any) (string, error) {
	name := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(Unquoted(value)))
	if _, err := ParseSwitch(name); err == nil || !memoryName().MatchString(name) {
		return "", fmt.Errorf("%q is not the name of a memory, such as platform-team", Unquoted(value))
	}
	return name, nil
}
