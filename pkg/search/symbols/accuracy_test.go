package symbols

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Serve()
	m.Run()
}

// A score counts symbols by name and line.
type score struct {
	wanted, found, ours int
	missed              []string
}

func (s *score) add(f source, wanted []string) {
	var ours []string
	for _, symbol := range f.syntaxSymbols(context.Background()) {
		ours = append(ours, fmt.Sprint(symbol.Name, " ", f.Number(symbol.At)+1))
	}
	s.wanted, s.ours = s.wanted+len(wanted), s.ours+len(ours)
	for _, symbol := range wanted {
		if slices.Contains(ours, symbol) {
			s.found++
		} else {
			s.missed = append(s.missed, f.Path+" "+symbol)
		}
	}
}

func (s *score) check(t *testing.T) {
	t.Helper()
	t.Logf(
		"%d of %d found, %.1f%%; syntax gave %d in all",
		s.found,
		s.wanted,
		100*float64(s.found)/float64(s.wanted),
		s.ours,
	)
	if s.wanted < 500 || s.found*100 < s.wanted*95 {
		t.Fatalf("too few; among those missed:\n%s", strings.Join(every(s.missed, 30), "\n"))
	}
}

// every gives about this many, evenly spread.
func every(all []string, count int) (some []string) {
	for i := 0; i < len(all); i += len(all)/count + 1 {
		some = append(some, all[i])
	}
	return some
}

func serviceOver(t *testing.T, folder string) *Service {
	t.Helper()
	p := policy.New(policy.Settings{Home: t.TempDir(), AllowedPaths: []string{folder}, ReadOnly: true, Sandbox: "auto"})
	servers := lsp.NewPool(p, audit.Open(p.Home))
	t.Cleanup(servers.Close)
	return &Service{policy: p, servers: servers}
}

func sourcesIn(folder, extension string, count int) (paths []string) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == extension &&
			!repomap.HasFolder(path[len(folder):], "test", "tests", "testdata", "site-packages", "cmd") {
			paths = append(paths, path)
		}
		return nil
	})
	return every(paths, count)
}

func output(t *testing.T, argv ...string) string {
	t.Helper()
	printed, err := exec.Command(testkit.Program(t, argv[0], argv[0]), argv[1:]...).Output()
	testkit.Check(t, err)
	return strings.TrimSpace(string(printed))
}

func TestPythonOutlinesAgreeWithItsParser(t *testing.T) {
	library := policy.RealPath(output(t, "python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"))
	const script = `import ast, json, sys
kinds = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
def symbols(path):
    nodes = ast.walk(ast.parse(open(path, 'rb').read()))
    return [[n.name, n.lineno, n.end_lineno] for n in nodes if isinstance(n, kinds)]
print(json.dumps({path: symbols(path) for path in sys.argv[1:]}))`
	var parsed map[string][][3]any
	testkit.Check(
		t,
		json.Unmarshal(
			[]byte(output(t, append([]string{"python3", "-c", script}, sourcesIn(library, ".py", 200)...)...)),
			&parsed,
		),
	)
	s, total, rightEnds := serviceOver(t, library), score{}, 0
	for path, symbols := range parsed {
		f, err := s.read(path)
		if err != nil { // a link that leads outside
			continue
		}
		var wanted, ends []string
		for _, symbol := range f.syntaxSymbols(context.Background()) {
			ends = append(ends, fmt.Sprint(symbol.Name, " ", f.Number(symbol.End-1)+1))
		}
		for _, symbol := range symbols {
			wanted = append(wanted, fmt.Sprint(symbol[0], " ", symbol[1]))
			if slices.Contains(ends, fmt.Sprint(symbol[0], " ", symbol[2])) {
				rightEnds++
			}
		}
		total.add(f, wanted)
	}
	total.check(t)
	testkit.Equal(t, rightEnds*100 >= total.wanted*99, true)
}

func TestOutlinesAgreeWithLanguageServers(t *testing.T) {
	beside := func(program, from, path string) string {
		return policy.RealPath(filepath.Join(filepath.Dir(testkit.Program(t, program, from)), path))
	}
	testkit.Program(t, "gopls", "gopls")
	testkit.Program(t, "typescript-language-server", "typescript-language-server and typescript")
	for extension, folder := range map[string]string{
		".go": filepath.Join(policy.RealPath(output(t, "go", "env", "GOROOT")), "src", "go"),
		".ts": beside("mcp-inspector", "the MCP Inspector, for the TypeScript that it brings", "../zod/src"),
		".js": filepath.Join(policy.RealPath(testkit.Program(t, "npm", "npm")), "..", ".."),
	} {
		t.Run(extension, func(t *testing.T) {
			// A copy has no project around it for the server to load.
			w, total := testkit.NewWorld(t), score{}
			s := serviceOver(t, w.Dir)
			maxFiles := 120
			if extension == ".go" {
				maxFiles = 25
			}
			for i, path := range sourcesIn(folder, extension, maxFiles) {
				data, err := os.ReadFile(path)
				testkit.Check(t, err)
				w.Write(fmt.Sprint(i, "/", filepath.Base(path)), string(data))
			}
			for _, path := range sourcesIn(w.Dir, extension, 1000) {
				f, err := s.read(path)
				testkit.Check(t, err)
				symbols, origin, err := s.symbols(t.Context(), f)
				testkit.Check(t, err)
				testkit.Contains(t, origin, "from the language server")
				var wanted []string
				for _, symbol := range symbols {
					wanted = append(wanted, fmt.Sprint(strings.Trim(symbol.Name, `"'`), " ", f.Number(symbol.At)+1))
				}
				total.add(f, wanted)
			}
			total.check(t)
		})
	}
}

func TestNoSourceBreaksAnOutline(t *testing.T) {
	pieces := strings.Fields(
		"( ) { } [ ] < > ` ${ ' \" / /* */ // \\ # #define #if #else @ . , ; : = => " +
			"class def fn impl enum struct typedef function const a r#\" \n \n é",
	)
	pieces = append(pieces, "\n", "\n  ", " ", " ")
	for seed := range 3000 {
		var text strings.Builder
		for i, x := 0, seed; i < seed%60; i++ {
			x = (x*1103515245 + 12345) % (1 << 31)
			text.WriteString(pieces[x>>8%len(pieces)] + " "[:x>>20%2])
		}
		if seed < len(pieces) {
			text.WriteString(strings.Repeat(pieces[seed]+"a ", 5000))
		}
		for _, language := range outline.Languages {
			for _, symbol := range language.Symbols(t.Context(), text.String()) {
				if symbol.Start < 0 || symbol.At > text.Len() || symbol.Start > text.Len() || symbol.End > text.Len() {
					t.Fatalf("%s, %q: %+v", language.Name, text.String(), symbol)
				}
			}
		}
	}
}
