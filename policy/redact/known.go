package redact

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A Launch is how a program is started.
type Launch struct {
	Argv []string
	Env  map[string]string
}

var (
	harmlessName = lazy.Regexp(`(?i)(?:^|_)(?:paths?|home|dir|cwd|pythonpath|wslenv|lang|log_level|node_env|sandbox|` +
		`approvals|job_bridges|relay_side)$`)
	harmlessValue = lazy.Regexp(`(?i)^(?:true|false|yes|off)$`)
	// A configuration is mostly secrets, so here a mere hint in a name is enough.
	suspectName = lazy.Regexp(`(?i)key|token|secret|pass|pin|auth|cred|^-+(?:pat|header)$`)
	assignment  = lazy.Regexp(`(?:^|[\s?&])([\w-]+)=([^\s&]+)`)
	opaque      = lazy.Regexp(`\w{12,}|[[:xdigit:]-]{36}`)
	plainWord   = lazy.Regexp(`^[a-z]{3,8}$`)
	pathOrWord  = lazy.Regexp(`[\w/\\-]+`)
)

// Known returns a function like String that also masks what these programs were given, wherever they print it:
// the values in their environment, whatever their names, and the keys in their arguments.
func Known(launches []Launch) func(string) string {
	const shortest = 3
	var secrets, replacements, words []string
	for _, launch := range launches {
		for _, given := range launch.givenValues() {
			if given.mayBeSecret() {
				secrets = append(secrets, spellings(given.value)...)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if plainWord().MatchString(secret) { // A word such as postgres is in paths too.
			words = append(words, secret)
		} else if len(secret) >= shortest {
			replacements = append(replacements, secret, Mask)
		}
	}
	known := strings.NewReplacer(replacements...)
	maskWord := func(word string) string {
		if slices.Contains(words, word) {
			return Mask
		}
		return word
	}
	return func(text string) string {
		text = known.Replace(text)
		if words != nil {
			text = pathOrWord().ReplaceAllStringFunc(text, maskWord)
		}
		return String(text)
	}
}

// A givenValue is a value in a Launch.
type givenValue struct {
	value string
	// name is the variable's, for a value in the environment.
	name string
	// isSuspect says that its name or its place points to a secret.
	isSuspect bool
}

// isSuspect reports whether the name of a variable or an option hints at a secret.
func isSuspect(name string) bool {
	return namingOf(name) != innocent || suspectName().MatchString(name)
}

// givenValues returns all the values in the environment, and those parts of the arguments that could be keys.
func (l Launch) givenValues() (all []givenValue) {
	for name, value := range l.Env {
		all = append(all, givenValue{value: value, name: name, isSuspect: isSuspect(name)})
	}
	for _, secret := range secretsIn(l.Argv) {
		all = append(all, givenValue{value: l.Argv[secret.index][secret.offset:], isSuspect: true})
	}
	for i, arg := range l.Argv {
		if i > 0 && isOption(l.Argv[i-1]) && isSuspect(l.Argv[i-1]) && !isOption(arg) {
			all = append(all, givenValue{value: arg, isSuspect: true})
		}
		for _, found := range assignment().FindAllStringSubmatch(arg, -1) {
			if isSuspect(found[1]) {
				all = append(all, givenValue{value: found[2], isSuspect: true})
			}
		}
		if isFile := strings.ContainsAny(arg, `/\`) && !strings.Contains(arg, "://"); isFile {
			continue
		}
		for _, run := range opaque().FindAllString(arg, -1) {
			if strings.ContainsAny(run, "0123456789") {
				all = append(all, givenValue{value: run})
			}
		}
	}
	return all
}

// mayBeSecret reports whether a value should be masked. A switch and the path of an existing file never are.
func (g givenValue) mayBeSecret() bool {
	const shortestUnnamed = 6
	if harmlessValue().MatchString(g.value) {
		return false
	}
	if filepath.IsAbs(g.value) {
		if _, err := os.Stat(g.value); err == nil {
			return false
		}
	}
	return g.isSuspect || !harmlessName().MatchString(g.name) && len(g.value) >= shortestUnnamed
}

// spellings returns the ways in which a program may print a secret: as it is, escaped, or in parts.
func spellings(secret string) []string {
	const shortestPart = 12
	all := []string{secret, strings.Trim(strconv.Quote(secret), `"`), url.QueryEscape(secret)}
	for _, part := range strings.FieldsFunc(secret, func(r rune) bool { return strings.ContainsRune(" \r\n\",;", r) }) {
		if len(part) >= shortestPart {
			all = append(all, part)
		}
	}
	if address, err := url.Parse(secret); err == nil {
		password, _ := address.User.Password()
		all = append(all, password)
	}
	return all
}
