package sandbox

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

const seatbeltProgram = "/usr/bin/sandbox-exec"

// seatbeltBasics is what any process needs.
//
//go:embed seatbelt.sb
var seatbeltBasics string

// maxNamedPaths is how many paths of one kind get a rule each. Seatbelt compiles the profile for every command, and
// refuses a large one, so beyond that a pattern stands for them.
const maxNamedPaths = 40

// A profile is the rules for one command. A later rule overrides an earlier one. Paths go in as parameters, so none can
// be read as a rule.
type profile struct {
	strings.Builder
	paths []string
}

// rule adds a verdict on all that matches one of some filters, after its reason. With no filters it adds nothing.
func (s *profile) rule(reason, verdict string, filters ...string) {
	if len(filters) > 0 {
		fmt.Fprintf(s, "; %s\n(%s %s)\n", reason, verdict, strings.Join(filters, " "))
	}
}

// each returns a filter of a kind, such as subpath, for each path.
func (s *profile) each(kind string, paths ...string) (filters []string) {
	for _, path := range paths {
		filters = append(filters, fmt.Sprintf(`(%s (param "P%d"))`, kind, len(s.paths)))
		s.paths = append(s.paths, path)
	}
	return filters
}

func regexFilter(pattern string) string { return `(regex #"` + pattern + `")` }

// seatbeltCommand returns the start of a command line that runs a command under the plan. newProjects are the paths at
// which that may make a project.
func seatbeltCommand(p *plan, newProjects []string) []string {
	s := &profile{}
	s.WriteString(seatbeltBasics)
	s.addNetwork(p)
	var readable, writable []string
	for _, g := range p.Grants {
		readable = append(readable, g.Path)
		if g.Writable {
			writable = append(writable, g.Path)
		}
	}
	s.rule("The allowed folders, the system and the toolchains can be read.",
		"allow file-read*", s.each("subpath", readable...)...)
	s.rule("The writable folders can be changed.", "allow file-write*", s.each("subpath", writable...)...)
	s.addNeverWritable(p, newProjects)
	s.rule("The writable folders stay where they are.", "deny file-write-unlink", s.each("literal", writable...)...)
	s.addDenied(p)
	private := s.each("subpath", p.Temp.Path, p.Cache.Path)
	s.rule("Commands have these folders to themselves, also for their sockets.",
		"allow file-read* file-write* file-link network-bind network-inbound network-outbound", private...)
	s.rule("Drawbridge's own programs may lie in a denied folder, as a bundle's do.",
		"allow file-read*", s.each("literal", p.OwnPrograms...)...)

	argv := []string{seatbeltProgram}
	for i, path := range s.paths {
		argv = append(argv, fmt.Sprintf("-DP%d=%s", i, path))
	}
	return append(argv, "-p", s.String(), "--")
}

func (s *profile) addNetwork(p *plan) {
	const trust = `(global-name "com.apple.trustd.agent")`
	port := func(side string, port int) string { return fmt.Sprintf(`(%s ip "localhost:%d")`, side, port) }
	switch {
	case p.Network:
		s.rule("NETWORK=true opens every address, and the name server.",
			"allow network-outbound", `(remote ip "*:*") (literal "/private/var/run/mDNSResponder")`)
		s.rule("Servers may listen.", "allow network-bind network-inbound", `(local ip "*:*")`)
		s.rule(
			"Programs ask about routes.",
			"allow system-socket",
			"(socket-domain AF_ROUTE) (socket-domain AF_SYSTEM)",
		)
		s.rule("These check certificates, and know the network's settings.", "allow mach-lookup", trust,
			`(global-name "com.apple.networkd") (global-name "com.apple.SystemConfiguration.DNSConfiguration")`)
	case p.HasProxy:
		reached, served := []string{port("remote", p.ProxyPort)}, []string{}
		for _, own := range p.PersonsPorts {
			reached, served = append(reached, port("remote", own)), append(served, port("local", own))
		}
		s.rule("The proxy and the listed ports are the only ways out.", "allow network-outbound", reached...)
		s.rule("A server may listen on a listed port.", "allow network-bind network-inbound", served...)
		if p.AsksForHosts {
			s.rule("Go's and Rust's programs have the system check a server's certificate.", "allow mach-lookup", trust)
		}
	}
}

// holdersPattern matches the folders that hold a project's never-writable files.
const holdersPattern = `/\.(git|claude|vscode|cursor|codex|gemini|devin)$|/\.git/(modules|worktrees)(/[^/]+)?$`

// globPattern returns the regular expression for all that is at or below a glob, in any folder.
func globPattern(glob string) string {
	return "/" + strings.NewReplacer(`\*\*`, ".*", `\*`, "[^/]*").Replace(regexp.QuoteMeta(glob)) + "(/|$)"
}

// addNeverWritable freezes the never-writable paths. Where patterns stand for those of many projects, they would also
// keep a command from making a project, so the new ones are excepted.
func (s *profile) addNeverWritable(p *plan, newProjects []string) {
	frozen, pinned := p.Frozen, p.Pinned
	var patterns, filters []string
	for _, glob := range p.ProjectGlobs {
		patterns, filters = append(patterns, globPattern(glob)), append(filters, regexFilter(globPattern(glob)))
	}
	if len(frozen) > maxNamedPaths && patterns != nil {
		var bulk []string
		for _, name := range policy.BulkFolders {
			bulk = append(bulk, regexp.QuoteMeta(name))
		}
		inBulk := "/(" + strings.Join(bulk, "|") + ")/"
		exceptions := append(s.each("subpath", slices.Concat(p.Arrived, newProjects)...), regexFilter(inBulk))
		unlessExcepted := func(filters ...string) string {
			return fmt.Sprintf("(require-all (require-any %s) (require-not (require-any %s)))",
				strings.Join(filters, " "), strings.Join(exceptions, " "))
		}
		s.rule("These files of any project would run code outside the fence. New projects and packages are excepted.",
			"deny file-write* file-link", unlessExcepted(filters...))
		s.rule("The folders that hold them stay where they are.",
			"deny file-write-unlink", unlessExcepted(regexFilter(holdersPattern)))
		without := func(paths []string, pattern string) []string {
			covered, excepted := regexp.MustCompile(pattern), regexp.MustCompile(inBulk)
			return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
				return covered.MatchString(path) && !excepted.MatchString(path)
			})
		}
		frozen, pinned = without(frozen, strings.Join(patterns, "|")), without(pinned, holdersPattern)
	}
	s.rule("These hold a never-writable or a denied path, and so stay where they are.",
		"deny file-write-unlink file-write-create", s.each("literal", pinned...)...)
	s.rule(
		"These are never writable, or only for reading.",
		"deny file-write* file-link",
		s.each("subpath", frozen...)...)
}

// addDenied hides the denied paths.
func (s *profile) addDenied(p *plan) {
	const verdict = "deny file-read* file-write* file-link"
	hidden := slices.Clone(p.Hidden)
	for _, named := range p.HiddenNames {
		hidden = slices.DeleteFunc(hidden, func(path string) bool {
			return filepath.Base(path) == named.Name && policy.Within(named.Folder, path)
		})
		s.rule(
			"This name is denied all over an allowed folder.",
			verdict,
			fmt.Sprintf(
				"(require-all %s %s)",
				s.each("subpath", named.Folder)[0],
				regexFilter(globPattern(named.Name)),
			),
		)
	}
	filters := s.each("subpath", hidden...)
	s.rule("These are denied.", verdict, filters...)
	s.rule("The commands' own folders lie below one of them.", "allow file-read-metadata", filters...)
}

// A hiddenName is one that is denied wherever it stands in a folder.
type hiddenName struct{ Folder, Name string }

// commonHiddenNames returns the names that many of the plan's hidden paths have, and that are denied all over a grant.
func (p *plan) commonHiddenNames(rules *policy.Policy) (names []hiddenName) {
	isPlain := regexp.MustCompile(`^[\w.-]+$`).MatchString
	counts := map[hiddenName]int{}
	for _, path := range p.Hidden {
		g := p.grantFor(path)
		if g == nil {
			continue
		}
		named := hiddenName{Folder: g.Path, Name: filepath.Base(path)}
		counts[named]++
		if counts[named] == maxNamedPaths && isPlain(named.Name) &&
			rules.Hides(filepath.Join(g.Path, "any", "where", named.Name)) {
			names = append(names, named)
		}
	}
	return names
}

// newProjectsOf guesses where a command may make a project: in its folder, or in one that its words name, as `git
// clone` and `cargo new` do. It returns each such folder that is missing, or else that folder's missing .git.
func newProjectsOf(command *Command, exists func(path string) bool) (places []string) {
	const maxPlaces = 30
	folders := []string{command.Dir}
	for _, word := range regexp.MustCompile(`[\w./~-]+`).FindAllString(strings.Join(command.Argv[1:], " "), -1) {
		if filepath.IsAbs(word) {
			folders = append(folders, filepath.Clean(word))
		} else if word[0] != '-' {
			folders = append(folders, filepath.Join(command.Dir, word))
		}
		folders = append(folders, filepath.Join(command.Dir, strings.TrimSuffix(filepath.Base(word), ".git")))
	}
	for _, place := range folders {
		isInHolder := strings.Contains(strings.TrimPrefix(place, command.Dir), "/.")
		if exists(place) {
			place = filepath.Join(place, ".git")
		}
		if !isInHolder && !exists(place) && !slices.Contains(places, place) && len(places) < maxPlaces {
			places = append(places, place)
		}
	}
	return places
}
