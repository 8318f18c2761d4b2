package redact

import (
	"slices"
	"strings"
)

// A program takes secrets in options whose names do not say so.
type program struct {
	names []string
	// verb, if set, is the subcommand after which the options count.
	verb    string
	options []string
	// attachedOnly says that the option alone asks for the password, so the next argument is something else.
	attachedOnly bool
	// separateOnly says that the program has long options with one dash, so -key is not -k with a value.
	separateOnly bool
	// runsAnother says that the first argument which is no option starts another command.
	runsAnother bool
}

// programs lists the well-known programs that take secrets in such options.
var programs = []program{
	{
		names: []string{
			"mysql", "mysqladmin", "mysqlcheck", "mysqldump", "mysqlimport", "mysqlpump", "mysqlsh", "mysqlshow",
			"mariadb", "mariadb-admin", "mariadb-dump", "7z", "7za", "7zz", "rar", "unrar",
		},
		options: []string{"-p"}, attachedOnly: true,
	},
	{names: []string{"sshpass"}, options: []string{"-p"}, runsAnother: true},
	{
		names: []string{"docker", "podman", "buildah", "skopeo", "nerdctl", "helm", "oras", "az", "oc", "cf"},
		verb:  "login", options: []string{"-p"},
	},
	{
		names: []string{
			"mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "cqlsh", "twine", "useradd",
		},
		options: []string{"-p"},
	},
	{names: []string{"redis-cli", "valkey-cli"}, options: []string{"-a"}},
	{names: []string{"zip", "unzip", "sqlcmd", "bcp", "ipmitool"}, options: []string{"-P"}},
	{names: []string{"mosquitto_pub", "mosquitto_sub"}, options: []string{"-P"}}, //nolint:misspell // It is spelt so.
	{names: []string{"ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami"}, options: []string{"-w"}},
	{names: []string{"ssh-keygen"}, options: []string{"-N", "-P"}},
	{names: []string{"openssl"}, options: []string{"-k", "-K", "-passin", "-passout"}, separateOnly: true},
	{names: []string{"security"}, verb: "add-generic-password", options: []string{"-w"}},
	{names: []string{"gh"}, verb: "secret", options: []string{"-b", "--body"}},
}

var (
	// These options take "user:password".
	userOptions = []string{"-u", "--user", "--proxy-user"}
	// A command that has one of these arguments reads a secret from its standard input.
	inputReaders = []string{
		"login", "passwd", "chpasswd", "smbpasswd", "htpasswd", "kinit", "cryptsetup", "secret", "secret-tool",
		"sshpass", "--with-token", "--passphrase-fd",
	}
)

// Args returns a copy of an argument list with its secrets masked. The list may start with the program.
func Args(args []string) []string {
	masked := maskByPlace(args)
	for i, arg := range masked {
		masked[i] = String(arg)
	}
	return masked
}

// maskByPlace returns a copy of an argument list, in which the secrets that are known by their place are masked.
func maskByPlace(args []string) []string {
	masked := slices.Clone(args)
	for _, secret := range secretsIn(args) {
		masked[secret.index] = args[secret.index][:secret.offset] + Mask
	}
	return masked
}

// A place is where a secret starts in an argument list. The secret runs to the end of that argument.
type place struct{ index, offset int }

// secretsIn returns the places of a command's secrets, in order. The program may be anywhere in the list, since sudo,
// env or `docker exec` may come before it.
func secretsIn(args []string) (found []place) {
	var current *program
	var hasVerb, isSetter bool
	for i := 0; i < len(args); i++ {
		secret, ok := namedSecretAt(args, i, isSetter)
		if !ok && current != nil && hasVerb {
			secret, ok = current.secretAt(args, i)
		}
		if ok {
			found = append(found, secret)
			i = secret.index
			continue
		}
		arg := args[i]
		isSetter = isSetter || arg == "set"
		next := programNamed(arg)
		switch {
		case next != nil:
			current, hasVerb = next, next.verb == ""
		case current == nil:
		case arg == current.verb:
			hasVerb = true
		case current.runsAnother && !isOption(arg):
			current = nil
		}
	}
	return found
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// baseName returns a program's name without its folder and without ".exe".
func baseName(path string) string {
	return strings.TrimSuffix(path[strings.LastIndexAny(path, `/\`)+1:], ".exe")
}

// programNamed returns the entry of programs that an argument names, or nil.
func programNamed(arg string) *program {
	name := baseName(arg)
	for i := range programs {
		if slices.Contains(programs[i].names, name) {
			return &programs[i]
		}
	}
	return nil
}

// secretAt returns the secret that args[i] holds or announces as one of the program's options.
func (p *program) secretAt(args []string, i int) (place, bool) {
	for _, option := range p.options {
		attached, has := strings.CutPrefix(args[i], option)
		switch {
		case !has:
		case attached == "" && !p.attachedOnly && i+1 < len(args):
			return place{index: i + 1}, args[i+1] != "" && !isPortMapping(args[i+1])
		case attached != "" && !p.separateOnly && (len(option) == len("-p") || attached[0] == '='):
			return place{index: i, offset: len(option)}, !isPortMapping(attached)
		}
	}
	return place{}, false
}

// isPortMapping tells the 3306:3306 of `docker run --name mysql -p3306:3306` from a password.
func isPortMapping(value string) bool {
	return strings.Contains(value, ":") && strings.Trim(value, "0123456789:.") == ""
}

// namedSecretAt returns the secret that args[i] names, whatever the program. After "set", as in
// `npm config set NAME VALUE`, a name need not be an option.
func namedSecretAt(args []string, i int, isSetter bool) (place, bool) {
	name, value, isAttached := strings.Cut(args[i], "=")
	at := place{index: i, offset: len(name) + len("=")}
	if !isAttached {
		if i+1 == len(args) || strings.HasPrefix(args[i+1], "--") {
			return place{}, false
		}
		at, value = place{index: i + 1}, args[i+1]
	}
	if slices.Contains(userOptions, name) {
		user, password, _ := strings.Cut(value, ":")
		at.offset += len(user) + len(":")
		return at, password != "" && !strings.HasPrefix(password, "//")
	}
	named := namingOf(name)
	switch {
	case strings.ContainsAny(name, spaces), strings.HasPrefix(name, "--no-"):
		return place{}, false
	case isAttached:
		// All of the argument is the value, though it may hold spaces. A URL's query is left to maskAssignments.
		return at, !strings.ContainsAny(name, "?:") && named.hides(value)
	case isOption(name):
		isSwitch := isOption(value) && len(value) == len("-v")
		return at, named != qualified && !isSwitch && named.hides(value)
	}
	return at, isSetter && named == certain && value != ""
}

// readsSecret reports whether a command takes its standard input for a secret.
func readsSecret(args []string) bool {
	if len(args) > 0 && slices.Contains([]string{"grep", "rg", "tee", "cat", "sed", "awk"}, baseName(args[0])) {
		return false
	}
	for i, arg := range args {
		name, isInputOption := strings.CutSuffix(arg, "-stdin")
		switch {
		case isInputOption && namingOf(name) != innocent, slices.Contains(inputReaders, baseName(arg)):
			return true
		case baseName(arg) == "sudo" && i+1 < len(args) && isOption(args[i+1]):
			if args[i+1] == "--stdin" || strings.Contains(args[i+1], "S") {
				return true
			}
		}
	}
	return false
}
