package scanners

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A manifest is a kind of file that names dependencies whose versions only a lockfile pins.
type manifest struct {
	// marker is text that such a file contains if it has dependencies. An empty marker is in every file.
	marker string
	// declared, if set, parses a file and returns the names of its dependencies.
	declared func(content string) ([]string, error)
	// locks are the lockfiles that can pin the dependencies. There are none for a kind that no scanner knows.
	locks []string
}

var pythonLocks = []string{"poetry.lock", "pdm.lock", "uv.lock", "pylock.toml", "Pipfile.lock", requirements}

// manifests holds the kinds of manifest by file name or extension.
var manifests = map[string]manifest{
	"Cargo.toml":       {declared: crates, locks: []string{"Cargo.lock"}},
	"pyproject.toml":   {declared: pythonPackages, locks: pythonLocks},
	"Gemfile":          {marker: "gem ", locks: []string{"Gemfile.lock"}},
	"composer.json":    {marker: `"require`, locks: []string{"composer.lock"}},
	"Pipfile":          {marker: "packages]", locks: []string{"Pipfile.lock"}},
	"requirements.in":  {locks: []string{requirements}},
	"setup.py":         {marker: "install_requires", locks: pythonLocks},
	"setup.cfg":        {marker: "install_requires", locks: pythonLocks},
	"build.gradle":     {marker: "dependencies", locks: []string{"gradle.lockfile"}},
	"build.gradle.kts": {marker: "dependencies", locks: []string{"gradle.lockfile"}},
	".csproj":          {marker: "PackageReference", locks: []string{"packages.lock.json"}},
	"pubspec.yaml":     {marker: "dependencies", locks: []string{"pubspec.lock"}},
	"mix.exs":          {marker: "deps", locks: []string{"mix.lock"}},
	"environment.yml":  {marker: "dependencies:"},
	"environment.yaml": {marker: "dependencies:"},
	"build.sbt":        {marker: "libraryDependencies"},
	"Podfile.lock":     {},
	"Package.swift":    {marker: ".package(", locks: []string{"Package.resolved"}},
	"gleam.toml":       {marker: "[dependencies]"},
	"deno.lock":        {},
}

// manifestKind returns the kind of manifest that a file is, and whether it is one.
func manifestKind(rel string) (manifest, bool) {
	if kind, found := manifests[path.Base(rel)]; found {
		return kind, true
	}
	kind, found := manifests[path.Ext(rel)]
	return kind, found
}

// addUnpinnedGap records that a manifest's dependencies were not checked, unless git ignores the manifest, as it does
// a build's output.
func (s *scan) addUnpinnedGap(rel string, reason error) {
	if s.tree.unignored()[rel] {
		s.addGap(rel, reason)
	}
}

// checkPinned returns an error if the manifest at rel has dependencies that no lockfile holds. A lockfile in a folder
// above counts only if it names them all, or belongs to an Elixir umbrella project.
func (m manifest) checkPinned(t *Tree, rel, content string) error {
	var names []string
	hasDependencies := strings.Contains(content, m.marker)
	if m.declared != nil {
		var err error
		names, err = m.declared(content)
		if err != nil {
			return errors.New("it is not valid TOML")
		}
		hasDependencies = len(names) > 0
	}
	if !hasDependencies {
		return nil
	}
	if m.locks == nil {
		return errors.New("no scanner knows this kind of dependencies")
	}
	lock := t.above(rel, m.locks...)
	lockMayBeAbove := m.declared != nil || path.Base(rel) == "mix.exs"
	if lock == "" || !lockMayBeAbove && path.Dir(lock) != path.Dir(rel) {
		return errors.New("it has dependencies, and there is no " + strings.Join(m.locks, " or "))
	}
	locked, err := t.text(lock)
	if err == nil && strings.TrimSpace(locked) == "" {
		return errors.New("it has dependencies, and " + lock + " is empty")
	}
	for _, name := range names {
		if indexOfPackage(locked, name) < 0 {
			return fmt.Errorf("%s is not in %s", name, lock)
		}
	}
	return nil
}

// indexOfPackage returns the offset at which a package's whole name first occurs, or -1. As in Python, letter case
// does not matter, and "-", "_" and "." stand for one another.
func indexOfPackage(content, name string) int {
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_.", r) })
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	wholeName, err := regexp.Compile(`(?i)(?:^|[^\w.-])(` + strings.Join(parts, "[-_.]+") + `)(?:$|[^\w./-])`)
	if err != nil {
		return -1
	}
	match := wholeName.FindStringSubmatchIndex(content)
	if match == nil {
		return -1
	}
	return match[2] // the start of the group
}

// crates returns the dependencies in a Cargo.toml. A renamed one is returned under its real name.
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

var leadingName = lazy.Regexp(`^[\w.-]+`)

// pythonPackages returns the dependencies in a pyproject.toml. It leaves out those with a condition, since a lockfile
// may lack them.
func pythonPackages(content string) (names []string, err error) {
	var file struct {
		Project struct{ Dependencies []string }
		Tool    struct {
			Poetry struct{ Dependencies map[string]any }
		}
	}
	err = toml.Unmarshal([]byte(content), &file)
	forPoetry := slices.Sorted(maps.Keys(file.Tool.Poetry.Dependencies))
	for _, wanted := range slices.Concat(file.Project.Dependencies, forPoetry) {
		if wanted != "python" && !strings.Contains(wanted, ";") {
			names = append(names, leadingName().FindString(wanted))
		}
	}
	return names, err
}
