package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func analyse(b *bridgetest.Bridge, action, path, symbol string) string {
	b.T.Helper()
	return b.OK("code_analysis", args{"action": action, "path": path, "symbol": symbol})
}

func builds(w *testkit.World, argv ...string) {
	w.T.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = w.Dir
	if output, err := cmd.CombinedOutput(); err != nil {
		w.T.Fatalf("%v: %v\n%s", argv, err, output)
	}
}

var goProject = map[string]string{
	"go.mod": "module shop\n\ngo 1.21\n",
	"cart/cart.go": "package cart\n\n// Total adds up.\nfunc Total(a, b int) int {\n\treturn a + b\n}\n\n" +
		"type Cart struct{}\n\nfunc (Cart) Total() int { return Total(1, 2) }\n",
	"main.go": "package main\r\n\r\nimport \"shop/cart\"\r\n\r\nfunc main() {\r\n" +
		"\tprintln(\"🙂🙂 語\", cart.Total(3, 4), cart.Cart{}.Total())\r\n}\r\n",
	"other.go": "\uFEFFpackage main\n\nfunc other() int {\n\tTotal := 5\n\treturn Total\n}\n",
}

func TestRenameThroughGopls(t *testing.T) {
	testkit.Program(t, "gopls", "gopls")
	b := start(t, goProject)
	before := b.Snapshot(".")
	call := args{"path": "cart/cart.go", "symbol": "Total", "newName": "Sum"}
	testkit.Contains(t, b.OK("rename_symbol", call), "Dry run", "in 2 files", "other.go", "gopls")
	b.Matches(".", before)
	call["dryRun"] = false
	b.OK("rename_symbol", call)
	b.Holds("main.go", strings.Replace(goProject["main.go"], "cart.Total(", "cart.Sum(", 1))
	b.Holds("other.go", goProject["other.go"])
	testkit.Contains(t, b.Read("cart/cart.go"), "func Sum(a", "Total() int { return Sum(1")
	builds(b.World, "go", "vet", "./...")
	undoLast(b.World)
	b.Matches(".", before)

	// The server must see the undo, and a file that another program has just made.
	b.Write("late.go", "package main\n\nimport \"shop/cart\"\n\nvar late = cart.Total(0, 0)\n")
	testkit.Equal(t, len(results(analyse(b, "references", ".", "cart.Total"))), 4)
	testkit.Contains(
		t,
		analyse(b, "definition", "late.go", "Total"),
		"cart/cart.go:4\n3\t// Total adds up.\n4\tfunc Total",
		"6\t}\n[from the language server gopls]",
	)
	b.OK("rename_symbol", args{"path": "other.go", "symbol": "Total", "newName": "five", "dryRun": false})
	b.Holds("other.go", strings.ReplaceAll(goProject["other.go"], "Total", "five"))
	b.Fails(
		"rename_symbol",
		args{"path": "main.go", "symbol": "Total", "newName": "X"},
		"2 symbols have this name",
		"cart.go:10:",
	)
	b.Fails(
		"rename_symbol",
		args{"path": "cart/cart.go", "symbol": "Total", "newName": "Cart"},
		"gopls said",
		"conflicts",
	)
	b.Fails("rename_symbol", args{"path": "cart/cart.go", "symbol": "Total", "newName": "a b"}, "not a name")

	testkit.Contains(t, analyse(b, "diagnostics", ".", ""), "[0 problems in 4 files]")
	b.Write("cart/cart.go", strings.Replace(goProject["cart/cart.go"], "a, b int", "a, b, c int", 1))
	testkit.Contains(t, analyse(b, "diagnostics", "late.go", ""), "late.go:5:", "error: not enough arguments")
	remove(b.World, "late.go")
	testkit.Omits(t, analyse(b, "references", ".", "cart.Total"), "late.go")
}

func TestRenameThroughTheTypeScriptServer(t *testing.T) {
	testkit.Program(t, "typescript-language-server", "typescript-language-server and typescript")
	files := map[string]string{
		"package.json":  "{}",
		"tsconfig.json": `{"compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"], "types": []}}`,
		"src/cart.ts": "export function total(a: number): number;\n" +
			"export function total(a: number, b = 0) {\n  return a + b;\n}\n",
		"src/main.ts": "\uFEFFimport { total } from './cart';\r\n" +
			"export const shown = ['🙂🙂 語', total(1)], held = { total };\r\n",
		"src/other.ts": "export function other() {\n  const total = 5;\n  return total;\n}\n",
	}
	b := start(t, files)
	before := b.Snapshot(".")
	b.OK("rename_symbol", args{"path": "src/main.ts", "symbol": "total", "line": 1, "newName": "sum", "dryRun": false})
	b.Holds(
		"src/main.ts",
		"\uFEFFimport { sum } from './cart';\r\nexport const shown = ['🙂🙂 語', sum(1)], held = { total: sum };\r\n",
	)
	b.Holds("src/cart.ts", strings.ReplaceAll(files["src/cart.ts"], "total", "sum"))
	b.Holds("src/other.ts", files["src/other.ts"])
	builds(b.World, "tsc")
	undoLast(b.World)
	b.Matches(".", before)

	testkit.Contains(t, analyse(b, "diagnostics", "src", ""), "[0 problems in 3 files]")
	b.Write("src/cart.ts", "export function total(a: string) {}\n")
	testkit.Contains(t, analyse(b, "diagnostics", "src/main.ts", ""), "src/main.ts:2:", "not assignable")
}

func TestPyrightFindsUsesAndProblems(t *testing.T) {
	testkit.Program(t, "pyright-langserver", "pyright")
	b := start(t, map[string]string{
		"a.py": "class Box:\n    def open(self):\n        return missing\n",
		"b.py": "from a import Box\n\nBox().open()\nopen('file')\n",
	})
	testkit.Equal(
		t,
		analyse(b, "references", ".", "Box.open"),
		"a.py:2:def open(self):\nb.py:3:Box().open()\n[from the language server pyright-langserver]",
	)
	b.Write(
		"c.py",
		"def calc(): return 1\ndef other(n): return len(n)\n"+
			"class P:\n    def __init__(self):\n        self.name = calc()\n    def show(self): return self.name\n",
	)
	for newName, words := range map[string]string{
		"other": "already in use", "len": "already in use", "self": "already in use",
		"lambda": "cannot be a name", "$x": "cannot be a name",
	} {
		b.Fails("rename_symbol", args{"path": "c.py", "symbol": "calc", "newName": newName}, words)
	}
	testkit.Contains(t, b.OK("rename_symbol", args{"path": "c.py", "symbol": "calc", "newName": "n"}), "2 replacements")
	b.Fails("rename_symbol", args{"path": "c.py", "symbol": "P.name", "newName": "show"}, "already in use")
	testkit.Equal(t, len(results(analyse(b, "references", ".", "P.name"))), 2)
	testkit.Contains(t, analyse(b, "diagnostics", "a.py", ""), `a.py:3:16: error: "missing" is not defined`)
}

func TestWithNoServerSyntaxAnswersAndSaysSo(t *testing.T) {
	w := newWorld(t, goProject)
	b := bridgetest.Start(w, "PATH="+w.Outside, "SHELL=/bin/false")
	testkit.Contains(
		t,
		analyse(b, "outline", "cart/cart.go", ""),
		"4-6 func Total(a, b int) int\n8 type Cart struct{}\n",
		"from syntax alone",
		"gopls is not installed",
	)
	testkit.Contains(t, analyse(b, "definition", "main.go", "cart.Total"), "5\t\treturn a + b", "from syntax alone")
	testkit.Contains(t, analyse(b, "references", ".", "Total"), "word matches", "other.go:4:")
	testkit.Contains(t, analyse(b, "map", "", ""), "4 files", "cart/ 1", "cart/cart.go\n  4 func Total(a, b int) int")
	b.Fails(
		"code_analysis",
		args{"action": "diagnostics"},
		"nothing was checked",
		"go install golang.org/x/tools/gopls",
	)
	b.Fails(
		"rename_symbol",
		args{"path": "cart/cart.go", "symbol": "Total", "newName": "Sum"},
		"needs a language server",
		"gopls",
	)
	b.Fails("code_analysis", args{"action": "definition"}, "needs symbol")
	b.Fails("code_analysis", args{"action": "definition", "symbol": "Absent"}, "no declaration of Absent")
}

func TestAServerIsAddedOrTurnedOffInTheConfigFile(t *testing.T) {
	testkit.Program(t, "pyright-langserver", "pyright")
	w := newWorld(t, map[string]string{"tool.PYW": "def run(): pass\n", "a.py": "def run(): pass\n", "a.zig": ""})
	w.Write(w.State()+"/config.yaml", `languageServers:
  - {command: pyright-langserver --stdio, extensions: "*.pyw"}
  - {command: off, extensions: [py]}
  - {command: [sh, -c, "echo no such option >&2; sleep 0.2"], extensions: [zig]}
`)
	b := bridgetest.Start(w)
	testkit.Contains(t, analyse(b, "outline", "tool.PYW", ""), "def run", "from the language server")
	testkit.Contains(t, analyse(b, "outline", "a.py", ""), "def run", "from syntax alone")
	b.Fails("code_analysis", args{"action": "outline", "path": "a.zig"}, "sh ended: no such option")
}

func TestWithNoSandboxAServerNeedsApproval(t *testing.T) {
	testkit.Program(t, "gopls", "gopls")
	w := newWorld(t, goProject)
	unasked := bridgetest.Connect(w, bridgetest.Command(w, testkit.WithoutSandbox(t)), "")
	testkit.Contains(
		t,
		analyse(unasked, "outline", "main.go", ""),
		"func main",
		"from syntax alone",
		"drawbridge approve ",
	)
	person := bridgetest.Person(func(string) (string, args) { return "accept", args{"allow": "always"} })
	asked := bridgetest.Connect(w, bridgetest.Command(w, testkit.WithoutSandbox(t)), "2026-07-28", person.Option())
	for _, b := range []*bridgetest.Bridge{asked, unasked} {
		testkit.Contains(t, analyse(b, "outline", "main.go", ""), "from the language server")
	}
}

func TestNothingShowsADeniedFile(t *testing.T) {
	testkit.Program(t, "gopls", "gopls")
	w := newWorld(t, goProject)
	const private = "package main\n\nimport \"shop/cart\"\n\nfunc Classified() int { return cart.Total(7, 7) }\n"
	w.Write("classified.go", private)
	w.Write("user.go", "package main\n\nvar _ = Classified\n")
	w.Link("alias.txt", "classified.go")
	// With no fence the server reads the file, so only our own checks keep it out.
	for _, sandbox := range []string{"auto", "off"} {
		b := bridgetest.Start(w, "DENIED_PATHS=class*.go", "SANDBOX="+sandbox)
		replies := b.OK(
			"grep_search",
			args{"pattern": "7, 7|Total", "includeIgnored": true},
		) + b.OK(
			"grep_search",
			args{"pattern": ".", "glob": "class*"},
		)
		for _, call := range []args{
			{"action": "map"},
			{"action": "references", "symbol": "cart.Total"},
			{"action": "definition", "path": "user.go", "symbol": "Classified"},
			{"action": "references", "symbol": "Classified"}, {"action": "outline", "path": "alias.txt"},
		} {
			replies += b.Try("code_analysis", call).Text()
		}
		replies += b.Try("rename_symbol", args{"path": "cart/cart.go", "symbol": "Total", "newName": "Sum"}).Text()
		replies += b.OK("replace_in_files", args{"pattern": "7", "replacement": "8", "dryRun": false})
		testkit.Omits(t, replies, "classified.go", "7, 7")
		w.Holds("classified.go", private)
	}
}
