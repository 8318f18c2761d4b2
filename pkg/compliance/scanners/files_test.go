package scanners

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// repository holds the content of files by their paths.
type repository = map[string]string

// scanOf returns a scan of a new folder with these files. It can read them, but can start no scanner.
func scanOf(t *testing.T, files repository) *scan {
	t.Helper()
	w := testkit.NewWorld(t)
	for name, content := range files {
		w.Write(name, content)
	}
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}, MaxFileSize: 1 << 20})
	place, err := p.Folder(w.Dir)
	testkit.Check(t, err)
	tree, err := List(t.Context(), p, place, Scope{})
	testkit.Check(t, err)
	return &scan{Result: &Result{}, tree: tree}
}

// checkGap checks that a scan has just one gap, which contains want, or no gap if want is empty.
func checkGap(t *testing.T, s *scan, want string) {
	t.Helper()
	if want == "" {
		testkit.Equal(t, s.Gaps, nil)
		return
	}
	testkit.Contains(t, fmt.Sprint(s.Gaps), want)
	testkit.Equal(t, len(s.Gaps), 1)
}

func TestScope(t *testing.T) {
	root := testkit.NewWorld(t).Dir
	for _, c := range []struct {
		include, exclude, file string
		want                   bool
	}{
		{file: "a/b.go", want: true},
		{file: "a/node_modules/b.js"},
		{include: ".", file: ".compliance/a"},
		{include: "web/dist", file: "web/dist/a.js", want: true},
		{include: "src", file: "a/src/b", want: true},
		{include: "src/", file: "a/src/b", want: true},
		{include: "./src", file: "a/src/b"},
		{include: filepath.Join(root, "src"), file: "src/b", want: true},
		{include: `app\[id]`, file: "app/[id]/page.js", want: true},
		{include: "*.go", file: "a/b.txt"},
		{include: "a", exclude: "*.md", file: "a/b.md"},
	} {
		scope, err := NewScope(root, []string{c.include}, []string{c.exclude})
		testkit.Check(t, err)
		if got := scope.Has(c.file); got != c.want {
			t.Errorf("%+v has %s: got %t, want %t", scope, c.file, got, c.want)
		}
	}
	_, err := NewScope(root, nil, []string{"a/../../b"})
	testkit.Fails(t, err, "outside the repository")
}

func TestDependenciesThatNoLockfilePinsAreGaps(t *testing.T) {
	const needsA = `{"dependencies": {"a": "1"}}`
	const workspace = `{"packages": {"sub": {}, "node_modules/a": {}}}`
	const cargo = "[dependencies]\nalias = {package = 'real-name'}\n"
	for _, c := range []struct {
		files repository
		want  string
	}{
		{repository{"package.json": "{}"}, ""},
		{repository{"package.json": needsA}, "no lockfile"},
		{repository{"package.json": "{\n,"}, "not valid JSON, on line 2"},
		{repository{"package.json": needsA, "package-lock.json": "{"}, "package-lock.json it is not valid JSON"},
		{repository{"package.json": needsA, "package-lock.json": `{"dependencies": {"a": {}}}`}, ""},
		{repository{"package.json": needsA, "package-lock.json": `{"packages": {}}`}, "a is not in"},
		{repository{"sub/package.json": needsA, "package-lock.json": workspace}, ""},
		{repository{"other/package.json": needsA, "package-lock.json": workspace}, "no lockfile"},
		{repository{"package.json": needsA, "yarn.lock": "a@1:"}, ""},
		{repository{"package.json": needsA, "yarn.lock": "", "a/package.json": `{"name": "a"}`}, ""},
		{repository{"package.json": needsA, "yarn.lock": ""}, "a is not in yarn.lock"},
		{repository{"sub/Cargo.toml": cargo, "Cargo.lock": `name = "real_name"`}, ""},
		{repository{"Cargo.toml": cargo, "Cargo.lock": `name = "real-name-2"`}, "real-name is not in Cargo.lock"},
		{repository{"Cargo.toml": "["}, "not valid TOML"},
		{repository{"pyproject.toml": "[project]\ndependencies = ['a; os_name == \"nt\"']"}, ""},
		{repository{"pyproject.toml": "[tool.poetry.dependencies]\npython = '3'\na = '1'"}, "no poetry.lock or"},
		{repository{"Gemfile": "source 'x'"}, ""},
		{repository{"sub/Gemfile": "gem 'a'", "Gemfile.lock": ""}, "no Gemfile.lock"},
		{repository{"apps/a/mix.exs": "deps", "mix.lock": "%{}"}, ""},
		{repository{"mix.exs": "deps", "mix.lock": ""}, "mix.lock is empty"},
		{repository{"a.csproj": "PackageReference"}, "no packages.lock.json"},
		{repository{"deno.lock": ""}, "no scanner knows"},
		{repository{"requirements.txt": "# c\n-i x\n--pre\n-e .\n-r constraints.txt # c", "constraints.txt": ""}, ""},
		{repository{"requirements.txt": "a==1\nb>=1\n-r ../requirements.txt\n--editable=x"}, "line 2, 3, 4"},
		{repository{"requirements/login.txt": "People sign in."}, ""},
	} {
		t.Run(strings.Join(slices.Sorted(maps.Keys(c.files)), "+"), func(t *testing.T) {
			s := scanOf(t, c.files)
			s.checkNpmProjects()
			s.lockfiles()
			checkGap(t, s, c.want)
		})
	}
}

func TestTheFinderGetsOnlyPinnedRequirementsOnTheirOwnLines(t *testing.T) {
	s := scanOf(t, repository{"dev-requirements.txt": "-r other.txt\n a[x]==1 ; python_version>'3'\nb==2 \\\nc"})
	want := &lockfile{
		rel:      "dev-requirements.txt",
		Lockfile: wire.Lockfile{Name: requirements, Content: "\na[x]==1\nb==2\n"},
	}
	testkit.Equal(t, s.lockfiles(), []*lockfile{want})
}

func TestWhichFilesCheckovGets(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\n"
	for _, c := range []struct{ name, content, copied, gap string }{
		{name: "main.tf", copied: "main.tf"},
		{name: "main.tofu", copied: "main.tofu" + asTerraform},
		{name: ".terraform/main.tf"},
		{name: ".checkov.yaml", content: pod},
		{name: "Containerfile", content: "ARG V\nFROM node AS app\n", copied: "Containerfile" + asDockerfile},
		{name: "dockerfile.py", content: "from os import path\n"},
		{name: "pod.yaml", content: "a: b\n---\n  apiVersion: v1\n  kind: Pod\n", copied: "pod.yaml"},
		{name: "pod.json", content: `{"kind": "Pod", "apiVersion": "v1"}`, copied: "pod.json"},
		{name: "arm.json", content: "// deploymentTemplate.json\n{}", copied: "arm.json"},
		{name: "notes.yaml", content: "text: apiVersion and kind\n["},
		{name: "pod.yaml", content: pod + "a: [", gap: "not valid YAML, near line"},
		{name: "stack.json", content: `{"AWSTemplateFormatVersion"`, gap: "not valid JSON"},
		{name: "chart/pod.yaml", content: pod + "a: {{ .b }}", gap: "Helm template"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scanOf(t, repository{c.name: c.content, "chart/Chart.yaml": ""})
			s.Gaps = s.tree.infrastructure().gaps
			testkit.Equal(t, strings.Join(slices.Collect(maps.Keys(s.tree.infrastructure().copies)), " "), c.copied)
			checkGap(t, s, c.gap)
		})
	}
}
