package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// maxTargets is how many scripts or targets of one tool are named.
const maxTargets = 12

// fixedCommands are those that follow from a file's being there.
var fixedCommands = []struct{ file, commands string }{
	{"go.mod", "go build ./...; go test ./..."},
	{"Cargo.toml", "cargo build; cargo test"},
	{"mvnw", "./mvnw test"},
	{"pom.xml", "mvn test"},
	{"gradlew", "./gradlew test"},
	{"CMakeLists.txt", "cmake -B build && cmake --build build && ctest --test-dir build"},
	{"tox.ini", "tox"},
	{"Gemfile", "bundle install; bundle exec rake"},
}

// A topFolder is that of a project, whose files tell how it is built.
type topFolder struct {
	policy *policy.Policy
	path   string
}

func (f topFolder) has(name string) bool {
	place, err := f.policy.Resolve(filepath.Join(f.path, name), policy.Read)
	return err == nil && ondisk.Exists(place.Path)
}

// text returns that of a file, or "" if it cannot be read.
func (f topFolder) text(name string) string {
	text, _ := files.ReadSource(f.policy, filepath.Join(f.path, name))
	return text
}

// commands returns a line for each tool with which the project in a folder is built or tested.
func commands(p *policy.Policy, folder string) (lines []string) {
	f := topFolder{policy: p, path: folder}
	for _, fixed := range fixedCommands {
		if f.has(fixed.file) {
			lines = append(lines, fixed.commands)
		}
	}
	lines = append(
		lines,
		f.node(),
		f.python(),
		targets("make", f.text("Makefile")),
		targets("just", f.text("justfile")),
	)
	if lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" }); len(lines) == 0 {
		return nil
	}
	return lines
}

// node returns the commands of a package.json, with what its test script runs.
func (f topFolder) node() string {
	manifest := f.text("package.json")
	if manifest == "" {
		return ""
	}
	manager := "npm"
	for _, lock := range []string{"pnpm-lock.yaml", "yarn.lock", "bun.lock"} {
		if f.has(lock) {
			manager = lock[:strings.IndexAny(lock, "-.")]
		}
	}
	var scripts []string
	for name, script := range gjson.Get(manifest, "scripts").ForEach {
		if name.Str == "test" {
			scripts = slices.Insert(scripts, 0, "test ("+reply.Clip(script.Str, 120)+")")
		} else {
			scripts = append(scripts, reply.Clip(name.Str, 40))
		}
	}
	return strings.TrimSuffix(manager+" install; "+choices(manager+" run", scripts), "; ")
}

// python returns the command that runs a Python project's tests in its own environment.
func (f topFolder) python() string {
	settings := f.text("pyproject.toml") + f.text("setup.cfg") + f.text("setup.py") + f.text("requirements.txt") +
		f.text("requirements-dev.txt")
	runner := "unittest"
	if strings.Contains(settings, "pytest") || f.has("pytest.ini") || f.has("conftest.py") ||
		f.has("tests/conftest.py") {
		runner = "pytest"
	} else if settings == "" {
		return ""
	}
	python := "python3"
	switch {
	case f.has("uv.lock"):
		python = "uv run python"
	case f.has("poetry.lock"):
		python = "poetry run python"
	}
	for _, own := range []string{
		"venv/Scripts/python.exe", ".venv/Scripts/python.exe", "venv/bin/python", ".venv/bin/python",
	} {
		if f.has(filepath.Dir(own)) { // The program itself is a link that leads outside.
			python = own
		}
	}
	return python + " -m " + runner
}

var target = lazy.Regexp(`(?m)^([A-Za-z][\w-]{0,39}) *:(?:[^=]|$)`)

// targets returns the commands of a Makefile or a justfile.
func targets(program, text string) string {
	var names []string
	for _, found := range target().FindAllStringSubmatch(text, 2*maxTargets) {
		if !slices.Contains(names, found[1]) {
			names = append(names, found[1])
		}
	}
	return choices(program, names)
}

// choices returns a command with the words that can follow it, or "" if there are none.
func choices(command string, words []string) string {
	if len(words) > maxTargets {
		words = append(words[:maxTargets], "…")
	}
	if words == nil {
		return ""
	}
	return command + " " + reply.Printable(strings.Join(words, " | "))
}
