package scanners

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

const requirements = "requirements.txt"

// osvFiles are the files that osv-scanner knows by name, besides requirements.txt and otherJSLockfiles.
var osvFiles = []string{
	"go.mod", "Cargo.lock", "Gemfile.lock", "composer.lock", "Pipfile.lock", "poetry.lock", "pdm.lock", "uv.lock",
	"pom.xml", "gradle.lockfile", "buildscript-gradle.lockfile", "packages.lock.json", "packages.config",
	"pubspec.lock", "mix.lock", "renv.lock", "conan.lock",
}

var (
	// pinnedLine matches a line of a requirements file that names one exact version.
	pinnedLine = lazy.Regexp(`^[\w.-]+\s*(?:\[[\w.,\s-]*\])?\s*===?\s*[\w.!+-]+\s*(?:[;\\#].*|--hash.*)?$`)
	// requirementLine matches a line that tells a requirements file from prose.
	requirementLine = lazy.Regexp(`(?m)^(?:[\w.-]+(?:\[.*\])?\s*(?:[=<>~!]=|[<>])\s*\d|-r\s)`)
)

// osvName returns the name under which osv-scanner knows a file's format, or "" if it does not know it.
func osvName(rel string) string {
	if lower := strings.ToLower(rel); strings.HasSuffix(lower, ".txt") {
		name, folder := path.Base(lower), path.Base(path.Dir(lower))
		if strings.Contains(name+folder, "requirements") || strings.HasPrefix(name, "constraints") {
			return requirements
		}
	}
	if name := path.Base(rel); slices.Contains(osvFiles, name) || slices.Contains(otherJSLockfiles, name) {
		return name
	}
	return ""
}

// onlyPinned returns a requirements file in which every line but the pinned ones is blank, and records a gap for the
// dependencies that this leaves out. osv-scanner would pass over some of them in silence, and would read any file that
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
		return osvName(included) != requirements || !s.tree.lists(included)
	}
	return !strings.HasPrefix(line, "--") ||
		strings.HasPrefix(line, "--requirement") || strings.HasPrefix(line, "--editable")
}

// An osvSource is a file for osv-scanner to check.
type osvSource struct {
	rel     string // its path in the repository
	copy    string // the path of its copy, "/NUMBER/NAME", with a name that osv-scanner knows
	content string
}

// osvSources returns the files for osv-scanner, and records a gap for each manifest whose dependencies none pins.
func (s *scan) osvSources() []osvSource {
	var sources []osvSource
	for _, f := range s.tree.files {
		name := osvName(f.rel)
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
		copied := fmt.Sprintf("/%d/%s", len(sources), name)
		sources = append(sources, osvSource{rel: f.rel, copy: copied, content: content})
	}
	return sources
}

// mavenDependencies returns the dependencies of a pom.xml as "group:artifact", apart from the project's own modules.
// It returns nil for any other file.
func (s osvSource) mavenDependencies() []string {
	if path.Base(s.rel) != "pom.xml" {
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
	decoder := xml.NewDecoder(strings.NewReader(s.content))
	// The content is UTF-8 by now, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	_ = decoder.Decode(&pom) // osv-scanner reports a broken file.

	var names []string
	ownGroup := cmp.Or(pom.Group, pom.ParentGroup)
	for _, dependency := range pom.Dependencies {
		if group := strings.TrimSpace(dependency.Group); group != ownGroup && group != "${project.groupId}" {
			names = append(names, group+":"+strings.TrimSpace(dependency.Artifact))
		}
	}
	return names
}
