package clients

import (
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

var (
	harmlessName  = text.LazyPattern(`(?i)(?:^|_)(?:paths?|home|dir|cwd|pythonpath|wslenv|lang|log_level|node_env|sandbox|approvals)$`)
	harmlessValue = text.LazyPattern(`(?i)^(?:true|false|yes|off)$`)
	secretName    = text.LazyPattern(`(?i)key|token|secret|pass|pin|auth|cred`)
)

// Masker gives a function that hides the values in these entries' env, whatever their names, and all else that looks like a secret.
func Masker(entries []Entry) func(string) string {
	const shortest, shortestUnnamed = 3, 6
	var secrets []string
	for _, entry := range entries {
		for name, value := range entry.Env {
			isNamed := secretName().MatchString(name)
			if harmlessValue().MatchString(value) || filepath.IsAbs(value) && exists(value) || !isNamed && (harmlessName().MatchString(name) || len(value) < shortestUnnamed) {
				continue
			}
			// A server may print it as it is, escaped, or in parts.
			secrets = append(secrets, value, strings.Trim(strconv.Quote(value), `"`), url.QueryEscape(value))
			for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \r\n\",;", r) }) {
				if len(part) >= 2*shortestUnnamed {
					secrets = append(secrets, part)
				}
			}
			if address, err := url.Parse(value); err == nil {
				password, _ := address.User.Password()
				secrets = append(secrets, password)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, redact.Mask)
		}
	}
	known := strings.NewReplacer(pairs...)
	return func(words string) string { return redact.String(known.Replace(words)) }
}

// Entries gives those that can be read, in all the config files that exist.
func (m Machine) Entries() (all []Entry) {
	for _, client := range All {
		for _, place := range m.Existing(client) {
			place.Lenient = true
			if config, err := LoadConfig(place); err == nil {
				for _, name := range config.Names() {
					entry, _ := config.Entry(name)
					all = append(all, entry)
				}
			}
		}
	}
	return all
}
