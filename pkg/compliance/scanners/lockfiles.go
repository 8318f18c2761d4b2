package scanners

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

const requirements = "requirements.txt"

// lockfileNames are the files that osv-scalibr knows by name, besides requirements.txt and those for JavaScript.
var lockfileNames = []string{
	"go.mod", "Cargo.lock", "Gemfile.lock", "gems.locked", "composer.lock", "Pipfile.lock", "poetry.lock", "pdm.lock",
	"uv.lock", "pylock.toml", "pom.xml", "gradle.lockfile", "buildscript-gradle.lockfile", "packages.lock.json",
	"packages.config", "paket.lock", "pubspec.lock", "mix.lock", "renv.lock", "conan.lock", "Package.resolved",
	"cabal.project.freeze", "stack.yaml.lock", "Manifest.toml",
}

var (
	// pinnedLine matches a line of a requirements file that names one exact version.
	pinnedLine = lazy.Regexp(`^[\w.-]+\s*(?:\[[\w.,\s-]*\])?\s*===?\s*[\w.!+-]+\s*(?:[;\\#].*|--hash.*)?$`)
	// requirementLine matches a line that tells a requirements file from prose.
	requirementLine = lazy.Regexp(`(?m)^(?:[\w.-]+(?:\[.*\])?\s*(?:[=<>~!]=|[<>])\s*\d|-r\s)`)
)

// usualName returns the name under which osv-scalibr knows a file's format, or "" if it does not know it.
func usualName(rel string) string {
	if lower := strings.ToLower(rel); strings.HasSuffix(lower, ".txt") {
		name, folder := path.Base(lower), path.Base(path.Dir(lower))
		if strings.Contains(name+folder, "requirements") || strings.HasPrefix(name, "constraints") {
			return requirements
		}
	}
	switch name := path.Base(rel); {
	case slices.Contains(lockfileNames, name), slices.Contains(otherJSLockfiles, name):
		return name
	case slices.Contains(npmLockfiles, name):
		return "package-lock.json"
	case strings.HasPrefix(name, "pylock.") && strings.HasSuffix(name, ".toml"):
		return "pylock.toml"
	case strings.HasSuffix("/"+rel, "/gradle/verification-metadata.xml"):
		return "gradle/" + name
	}
	return ""
}

// onlyPinned returns a requirements file in which every line but the pinned ones is blank, and records a gap for the
// dependencies that this leaves out. osv-scalibr would pass over some of them in silence, and would read any file that
// a line names.
func (s *scan) onlyPinned(rel, content string) string {
	lines := strings.Split(content, "\n")
	var looseLines []string
	for i := range lines {
		line := strings.TrimSpace(lines[i])
		lines[i] = ""
		if pinnedLine().MatchString(line) {
			if end := strings.IndexAny(line, `;\#`); end >= 0 {
				line = line[:end]
			}
			lines[i] = strings.TrimSpace(line)
		} else if s.needsVersion(rel, line) {
			looseLines = append(looseLines, strconv.Itoa(i+1))
		}
	}
	if len(looseLines) > 0 {
		numbers := strings.Join(looseLines, ", ")
		s.addUnpinnedGap(rel, errors.New("only a name==version can be checked, which leaves out line "+numbers))
	}
	return strings.Join(lines, "\n")
}

// needsVersion reports whether an unpinned line of the requirements file at rel brings in dependencies that go
// unchecked. Comments and settings do not, nor does the inclusion of a file that is scanned itself.
func (s *scan) needsVersion(rel, line string) bool {
	if line == "" || line[0] == '#' || line == "-e ." {
		return false
	}
	option, argument, _ := strings.Cut(line, " ")
	switch option {
	case "-i", "-f", "-c":
		return false
	case "-r", "--requirement":
		argument, _, _ = strings.Cut(argument, "#")
		included := path.Join(path.Dir(rel), strings.TrimSpace(argument))
		return usualName(included) != requirements || !s.tree.lists(included)
	}
	return !strings.HasPrefix(line, "--") ||
		strings.HasPrefix(line, "--requirement") || strings.HasPrefix(line, "--editable")
}

// A lockfile is one in the tree, with the packages that it lists once those are known.
type lockfile struct {
	rel string // its path in the repository
	wire.Lockfile
	wire.Inventory
}

// lockfiles returns the files for osv-scalibr, and records a gap for each manifest whose dependencies none pins.
func (s *scan) lockfiles() []*lockfile {
	var sources []*lockfile
	for _, f := range s.tree.files {
		name := usualName(f.rel)
		kind, isManifest := manifestKind(f.rel)
		if name == "" && !isManifest {
			continue
		}
		content, err := s.tree.text(f.rel)
		if err != nil {
			s.addGap(f.rel, err)
			continue
		}
		if isManifest {
			if err := kind.checkPinned(s.tree, f.rel, content); err != nil {
				s.addUnpinnedGap(f.rel, err)
			}
			continue
		}
		if name == requirements {
			hasUsualName := strings.HasPrefix(strings.ToLower(path.Base(f.rel)), "requirements")
			if !hasUsualName && !requirementLine().MatchString(content) {
				continue // It is prose, as in docs/requirements/login.txt.
			}
			content = s.onlyPinned(f.rel, content)
		}
		// The parsers of some formats pass over what follows a conflict's mark, or a line that ends in a space.
		if strings.Contains("\n"+content, "\n<<<<<<< ") {
			s.addGap(f.rel, "it has a merge conflict")
		}
		content = trimLineEnds(content)
		sources = append(sources, &lockfile{rel: f.rel, Lockfile: wire.Lockfile{Name: name, Content: content}})
	}
	return sources
}

func trimLineEnds(content string) string {
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
	}
	return strings.Join(lines, "\n")
}

// unversioned returns the dependencies of a pom.xml for which no version was found.
func (l *lockfile) unversioned() []string {
	hasVersion := map[string]bool{}
	for _, p := range l.Packages {
		hasVersion[p.Name] = p.Version != ""
	}
	return slices.DeleteFunc(l.mavenDependencies(), func(name string) bool { return hasVersion[name] })
}

// mavenDependencies returns the dependencies of a pom.xml as "group:artifact", apart from the project's own modules.
// It returns nil for any other file.
func (l *lockfile) mavenDependencies() []string {
	if path.Base(l.rel) != "pom.xml" {
		return nil
	}
	var pom struct {
		Group        string `xml:"groupId"`
		ParentGroup  string `xml:"parent>groupId"`
		Dependencies []struct {
			Group    string `xml:"groupId"`
			Artifact string `xml:"artifactId"`
		} `xml:"dependencies>dependency"`
	}
	decoder := xml.NewDecoder(strings.NewReader(l.Content))
	// The content is UTF-8 by now, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	_ = decoder.Decode(&pom) // osv-scalibr reports a broken file.

	var names []string
	ownGroup := cmp.Or(pom.Group, pom.ParentGroup)
	for _, dependency := range pom.Dependencies {
		if group := strings.TrimSpace(dependency.Group); group != ownGroup && group != "${project.groupId}" {
			names = append(names, group+":"+strings.TrimSpace(dependency.Artifact))
		}
	}
	return names
}
