package scanners

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

const requirements = "requirements.txt"

// A manifest names dependencies that only another file pins.
type manifest struct {
	// sign is in one that has dependencies, unless declared can name them.
	sign     string
	declared func(content string) ([]string, error)
	// locks are none for a kind that osv-scanner does not know.
	locks []string
}

var (
	otherJSLockfiles = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock"}
	osvFiles         = append(
		strings.Fields(
			`go.mod Cargo.lock Gemfile.lock composer.lock Pipfile.lock poetry.lock pdm.lock uv.lock pom.xml gradle.lockfile
		buildscript-gradle.lockfile packages.lock.json packages.config pubspec.lock mix.lock renv.lock conan.lock`,
		),
		otherJSLockfiles...)
	pythonLocks = []string{"poetry.lock", "pdm.lock", "uv.lock", "Pipfile.lock", requirements}
	manifests   = map[string]manifest{
		"Cargo.toml": {
			declared: crates,
			locks:    []string{"Cargo.lock"},
		},
		"pyproject.toml": {declared: pythonPackages, locks: pythonLocks},
		"Gemfile": {
			sign:  "gem ",
			locks: []string{"Gemfile.lock"},
		},
		"composer.json": {sign: `"require`, locks: []string{"composer.lock"}},
		"Pipfile": {
			sign:  "packages]",
			locks: []string{"Pipfile.lock"},
		},
		"requirements.in": {locks: []string{requirements}},
		"setup.py": {
			sign:  "install_requires",
			locks: pythonLocks,
		},
		"setup.cfg": {sign: "install_requires", locks: pythonLocks},
		"build.gradle": {
			sign:  "dependencies",
			locks: []string{"gradle.lockfile"},
		},
		"build.gradle.kts": {sign: "dependencies", locks: []string{"gradle.lockfile"}},
		".csproj": {
			sign:  "PackageReference",
			locks: []string{"packages.lock.json"},
		},
		"pubspec.yaml": {sign: "dependencies", locks: []string{"pubspec.lock"}},
		"mix.exs": {
			sign:  "deps",
			locks: []string{"mix.lock"},
		},
		"environment.yml":  {sign: "dependencies:"},
		"environment.yaml": {sign: "dependencies:"},
		"build.sbt":        {sign: "libraryDependencies"},
		"Podfile.lock":     {},
		"Package.resolved": {},
		"deno.lock":        {},
	}
	pinned      = lazy.Regexp(`^[\w.-]+\s*(?:\[[\w.,\s-]*\])?\s*===?\s*[\w.!+-]+\s*(?:[;\\#].*|--hash.*)?$`)
	requirement = lazy.Regexp(`(?m)^(?:[\w.-]+(?:\[.*\])?\s*(?:[=<>~!]=|[<>])\s*\d|-r\s)`)
	leadingName = lazy.Regexp(`^[\w.-]+`)
)

// osvName gives the name under which osv-scanner knows a file, if it does.
func osvName(rel string) string {
	name, lower := path.Base(rel), strings.ToLower(rel)
	if strings.HasSuffix(lower, ".txt") &&
		(strings.Contains(path.Base(lower)+path.Base(path.Dir(lower)), "requirements") || strings.HasPrefix(path.Base(lower), "constraints")) {
		return requirements
	} else if slices.Contains(
		osvFiles,
		name,
	) {
		return name
	}
	return ""
}

// unpinned notes a manifest whose dependencies were not checked, unless git ignores it, as it does a build's output.
func (s *scan) unpinned(rel string, why error) {
	if s.tree.unignored()[rel] {
		s.gap(rel, why)
	}
}

// onlyPinned blanks every other line. osv-scanner would pass over some in silence, and read any file that one names.
func (s *scan) onlyPinned(rel, content string) string {
	lines, loose := strings.Split(content, "\n"), []string{}
	for i, line := range lines {
		line, lines[i] = strings.TrimSpace(line), ""
		option, other, _ := strings.Cut(line, " ")
		other, _, _ = strings.Cut(other, "#")
		other = path.Join(path.Dir(rel), strings.TrimSpace(other))
		switch {
		case pinned().MatchString(line):
			lines[i] = strings.TrimSpace(line[:strings.IndexAny(line+";", `;\#`)])
		case line == "",
			line[0] == '#',
			strings.HasPrefix(line, "--") && !strings.HasPrefix(line, "--requirement") && !strings.HasPrefix(line, "--editable"):
		case slices.Contains([]string{"-i", "-f", "-c"}, option), line == "-e .":
		case (option == "-r" || option == "--requirement") && osvName(other) == requirements && s.tree.lists(other):
		default:
			loose = append(loose, strconv.Itoa(i+1))
		}
	}
	if len(loose) > 0 {
		s.unpinned(
			rel,
			errors.New("only a name==version can be checked, which leaves out line "+strings.Join(loose, ", ")),
		)
	}
	return strings.Join(lines, "\n")
}

type osvSource struct{ rel, copy, content string }

func (s *scan) osvSources() (sources []osvSource) {
	for _, f := range s.tree.files {
		name := osvName(f.rel)
		kind, isManifest := manifests[path.Base(f.rel)]
		if !isManifest {
			kind, isManifest = manifests[path.Ext(f.rel)]
		}
		if name == "" && !isManifest {
			continue
		}
		switch content, err := s.tree.text(f.rel); {
		case err != nil:
			s.gap(f.rel, err)
		case isManifest:
			if err := kind.check(s.tree, f.rel, content); err != nil {
				s.unpinned(f.rel, err)
			}
		case name != requirements:
			sources = append(sources, osvSource{f.rel, fmt.Sprintf("/%d/%s", len(sources), name), content})
		case strings.HasPrefix(strings.ToLower(path.Base(f.rel)), "requirements") || requirement().MatchString(content): // and not prose
			sources = append(
				sources,
				osvSource{f.rel, fmt.Sprintf("/%d/%s", len(sources), name), s.onlyPinned(f.rel, content)},
			)
		}
	}
	return sources
}

// check says why no lockfile holds a manifest's dependencies, if none does. One in a folder above counts only if it names them all.
func (m manifest) check(t *Tree, rel, content string) (err error) {
	var names []string
	if m.declared != nil {
		if names, err = m.declared(content); err != nil {
			return errors.New("it is not valid TOML")
		}
	}
	switch lock := t.above(rel, m.locks...); {
	case m.declared != nil && len(names) == 0, !strings.Contains(content, m.sign):
	case m.locks == nil:
		return errors.New("no scanner knows this kind of dependencies")
	case lock == "", m.declared == nil && path.Dir(lock) != path.Dir(rel) && path.Base(rel) != "mix.exs":
		return errors.New("it has dependencies, and there is no " + strings.Join(m.locks, " or "))
	default:
		locked, _ := t.text(lock)
		if i := slices.IndexFunc(names, func(name string) bool { return mention(locked, name) < 0 }); i >= 0 {
			return fmt.Errorf("%s is not in %s", names[i], lock)
		}
	}
	return nil
}

// mention gives where a package's whole name first comes, or -1. Python takes -, _ and . for one another.
func mention(content, name string) int {
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_.", r) })
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	whole, err := regexp.Compile(`(?i)(?:^|[^\w.-])(` + strings.Join(parts, "[-_.]+") + `)(?:$|[^\w./-])`)
	if err != nil {
		return -1
	}
	return append(whole.FindStringSubmatchIndex(content), -1, -1, -1)[2]
}

func crates(content string) (names []string, err error) {
	var cargo struct{ Dependencies map[string]any }
	err = toml.Unmarshal([]byte(content), &cargo)
	for _, name := range slices.Sorted(maps.Keys(cargo.Dependencies)) {
		if details, _ := cargo.Dependencies[name].(map[string]any); details["package"] != nil {
			name = fmt.Sprint(details["package"])
		}
		names = append(names, name)
	}
	return names, err
}

func pythonPackages(content string) (names []string, err error) {
	var project struct {
		Project struct{ Dependencies []string }
		Tool    struct {
			Poetry struct{ Dependencies map[string]any }
		}
	}
	err = toml.Unmarshal([]byte(content), &project)
	for _, wanted := range slices.Concat(project.Project.Dependencies, slices.Sorted(maps.Keys(project.Tool.Poetry.Dependencies))) {
		if wanted != "python" && !strings.Contains(wanted, ";") { // one with a condition may be left out of a lockfile
			names = append(names, leadingName().FindString(wanted))
		}
	}
	return names, err
}

// mavenDependencies gives those of a pom, apart from the project's own modules.
func (s osvSource) mavenDependencies() (names []string) {
	var pom struct {
		Group        string `xml:"groupId"`
		ParentGroup  string `xml:"parent>groupId"`
		Dependencies []struct {
			Group    string `xml:"groupId"`
			Artifact string `xml:"artifactId"`
		} `xml:"dependencies>dependency"`
	}
	if decoder := xml.NewDecoder(strings.NewReader(s.content)); path.Base(s.rel) == "pom.xml" {
		decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // it is UTF-8 by now
		_ = decoder.Decode(
			&pom,
		) // osv-scanner reports a broken one
	}
	for _, d := range pom.Dependencies {
		if group := strings.TrimSpace(
			d.Group,
		); group != cmp.Or(pom.Group, pom.ParentGroup) &&
			group != "${project.groupId}" {
			names = append(names, group+":"+strings.TrimSpace(d.Artifact))
		}
	}
	return names
}
