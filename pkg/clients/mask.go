package clients

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

var (
	harmlessName  = text.LazyPattern(`(?i)(?:^|_)(?:paths?|home|dir|cwd|pythonpath|wslenv|lang|log_level|node_env|sandbox|approvals|job_bridges|relay_side)$`)
	harmlessValue = text.LazyPattern(`(?i)^(?:true|false|yes|off)$`)
	secretName    = text.LazyPattern(`(?i)key|token|secret|pass|pin|auth|cred|^-+(?:pat|header)$`)
	assignment    = text.LazyPattern(`(?:^|[\s?&])([\w-]+)=([^\s&]+)`)
	opaque        = text.LazyPattern(`\w{12,}|[[:xdigit:]-]{36}`)
	plainWord     = text.LazyPattern(`^[a-z]{3,8}$`)
	pathOrWord    = text.LazyPattern(`[\w/\\-]+`)
)

// namedValues gives an entry's env, and the values in its command line that have a name.
func namedValues(entry Entry) (pairs [][2]string) {
	for name, value := range entry.Env {
		pairs = append(pairs, [2]string{name, value})
	}
	argv := entry.Argv()
	for i, word := range argv {
		if i > 0 && strings.HasPrefix(argv[i-1], "-") && secretName().MatchString(argv[i-1]) && !strings.HasPrefix(word, "-") {
			pairs = append(pairs, [2]string{argv[i-1], word})
		}
		for _, found := range assignment().FindAllStringSubmatch(word, -1) {
			if secretName().MatchString(found[1]) {
				pairs = append(pairs, [2]string{found[1], found[2]})
			}
		}
		if isPath := strings.ContainsAny(word, `/\`) && !strings.Contains(word, "://"); !isPath {
			for _, run := range opaque().FindAllString(word, -1) {
				if strings.ContainsAny(run, "0123456789") {
					pairs = append(pairs, [2]string{"", run})
				}
			}
		}
	}
	return pairs
}

func secretsOf(entry Entry) (secrets []string) {
	const shortestUnnamed = 6
	for _, pair := range namedValues(entry) {
		name, value := pair[0], pair[1]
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
	return secrets
}

// Masker gives a function that hides the values in these entries' env, whatever their names, the keys in their
// arguments, and all else that looks like a secret.
func Masker(entries []Entry) func(string) string {
	const shortest = 3
	var secrets, pairs, words []string
	for _, entry := range entries {
		secrets = append(secrets, secretsOf(entry)...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if plainWord().MatchString(secret) { // such as postgres, which is in paths too
			words = append(words, secret)
		} else if len(secret) >= shortest {
			pairs = append(pairs, secret, redact.Mask)
		}
	}
	known := strings.NewReplacer(pairs...)
	return func(content string) string {
		if content = known.Replace(content); words != nil {
			content = pathOrWord().ReplaceAllStringFunc(content, func(word string) string {
				if slices.Contains(words, word) {
					return redact.Mask
				}
				return word
			})
		}
		return redact.String(content)
	}
}

// Entries gives all that may hold secrets, in all the config files that exist.
func (m Machine) Entries() (all []Entry) {
	for _, client := range All {
		for _, place := range m.Existing(client) {
			config, err := LoadConfig(place.Tolerantly())
			if err != nil {
				all = append(all, salvage(place.Path))
				continue
			}
			for _, name := range config.Names() {
				entry, _ := config.QuotedEntry(name)
				all = append(all, entry)
			}
		}
	}
	return all
}

var pairOrString = text.LazyPattern(`"([^"\n]*)"(?:\s*:\s*"((?:[^"\\\n]|\\.)*)")?`)

// salvage takes each named string in a file that does not parse for a variable, and each other one for an argument.
func salvage(path string) Entry {
	data, _ := os.ReadFile(path)
	content, _, _ := text.Decode(data)
	all := Entry{Env: map[string]string{}}
	for i, found := range pairOrString().FindAllStringSubmatch(content, -1) {
		if found[2] == "" {
			all.Args = append(all.Args, found[1])
		} else if found[1] != "command" {
			all.Env[strconv.Itoa(i)+"_"+found[1]] = gjson.Parse(`"` + found[2] + `"`).Str
		}
	}
	return all
}
