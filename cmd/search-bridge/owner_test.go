package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// These tests hold that a language server sees a project as its owner does.

func rename(b *bridgetest.Bridge, path, symbol, newName string) string {
	b.T.Helper()
	return b.OK("rename_symbol", args{"path": path, "symbol": symbol, "newName": newName, "dryRun": false})
}

// holdsRenamed checks that some files are as they were, with another word in the place of "total".
func holdsRenamed(b *bridgetest.Bridge, files map[string]string, replacement string) {
	b.T.Helper()
	for name, content := range files {
		b.Holds(name, strings.ReplaceAll(content, "total", replacement))
	}
}

func TestPyrightSeesTheEnvironmentAndTheTests(t *testing.T) {
	testkit.Program(t, "pyright-langserver", "pyright")
	files := map[string]string{
		"pyproject.toml":       "[tool.pyright]\ninclude = [\"src\"]\n",
		"src/shop/__init__.py": "",
		"src/shop/cart.py":     "import json\nfrom money import cents\n\ndef total(): return cents(json.loads('1'))\n",
		"src/shop/main.py":     "from .cart import total as t, total\nprint(total(), t())\n",
		"tests/test_cart.py":   "from shop.cart import total\n\ndef helper(): assert total()\nhelper()\n",
	}
	b := start(t, files)
	builds(b.World, testkit.Program(t, "python3", "Python"), "-m", "venv", "--without-pip", ".venv")
	testkit.Contains(t, analyse(b, "diagnostics", "src", ""), `"money" could not be resolved`)
	packages, _ := filepath.Glob(b.Path(".venv/lib/*/site-packages"))
	b.Write(packages[0]+"/money.py", "def cents(n):\n    return n * 100\n")
	testkit.Contains(t, analyse(b, "diagnostics", ".", ""), "[0 problems in 4 files]")
	testkit.Contains(t, analyse(b, "definition", "src/shop/cart.py", "cents"), "return n * 100")
	testkit.Contains(t, analyse(b, "definition", "src/shop/cart.py", "json.loads"), "a library's", "def loads(")

	b.Fails(
		"rename_symbol",
		args{"path": "src/shop/cart.py", "symbol": "cents", "newName": "pence"},
		"installed package",
	)
	testkit.Contains(
		t,
		rename(b, "src/shop/cart.py", "total", "amount"),
		"6 replacements in 3 files",
		"tests/test_cart.py",
	)
	holdsRenamed(b, files, "amount")
	testkit.Contains(t, rename(b, "tests/test_cart.py", "helper", "check"), "2 replacements")
}

func TestARenameGoesThroughReExports(t *testing.T) {
	testkit.Program(t, "typescript-language-server", "typescript-language-server and typescript")
	files := map[string]string{
		"tsconfig.json": `{"compilerOptions": {"strict": true, "noEmit": true, "module": "es2022", "target": "es2022",
			"moduleResolution": "bundler", "lib": ["es2022"], "types": []}}`,
		"cart.ts":  "export function total() { return 1 }\n",
		"index.ts": "export { total } from './cart'\n",
		"user.ts":  "import { total } from './index'\nexport const a = total()\n",
		"late.ts":  "const { total } = await import('./index')\nexport const b = total()\n",
	}
	b := start(t, files)
	b.Write("held.ts", "import { total } from './index'\nexport const held = { total }\nheld.total()\n")
	b.Write("direct.ts", "const { total } = await import('./cart')\nexport const c = total()\n")
	rename(b, "cart.ts", "total", "sum")
	holdsRenamed(b, files, "sum")
	testkit.Contains(t, b.Read("held.ts"), "import { sum }", "{ total: sum }")
	builds(b.World, "tsc")
}

func TestGoplsShowsTheStandardLibraryAndLeavesItsInterfaces(t *testing.T) {
	testkit.Program(t, "gopls", "gopls")
	b := start(t, map[string]string{
		"go.mod": "module shop\n\ngo 1.21\n",
		"a.go": "package shop\n\nimport (\n\t\"io\"\n\t\"strings\"\n)\n\ntype Cart struct{}\n\n" +
			"func (Cart) Close() error { return nil }\n\n" +
			"func use(c io.Closer) { _, _, _ = c.Close(), Cart{}.Close(), strings.ToUpper(\"a\") }\n",
	})
	testkit.Contains(
		t,
		analyse(b, "definition", "a.go", "strings.ToUpper"),
		"a library's",
		"func ToUpper(s string) string {",
	)
	rename(b, "a.go", "Cart.Close", "Shut")
	testkit.Contains(t, b.Read("a.go"), "c.Close(), Cart{}.Shut()")

	// With no fence, the server also reads what is neither allowed nor a library.
	secret := b.Write(b.Outside+"/secret.go", "package shop\n\nfunc Hidden() { classified }\n")
	b.Link("linked.go", secret)
	b.Write("b.go", "package shop\n\nvar _ = Hidden\n")
	unfenced := bridgetest.Start(b.World, "SANDBOX=off")
	testkit.Omits(
		t,
		unfenced.Try("code_analysis", args{"action": "definition", "path": "b.go", "symbol": "Hidden"}).Text(),
		"classified",
	)
}

func TestRustAnalyzerNeedsNoSetting(t *testing.T) {
	toolchain := os.Getenv("RUST_WITH_SOURCE")
	if toolchain == "" {
		testkit.HeavyProgram(t, "rust-with-source", "it as use_rust_and_c_servers in .ci/tools does")
	}
	files := map[string]string{
		"Cargo.toml":    "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs":    "pub mod cart;\npub use cart::total;\n",
		"src/cart.rs":   "pub fn total() -> String {\n    String::new()\n}\n",
		"tests/cart.rs": "#[test]\nfn adds() { assert_eq!(shop::total(), \"\"); }\n",
	}
	b := bridgetest.Start(newWorld(t, files), "PATH="+toolchain+":/usr/bin:/bin", "SHELL=/bin/false")
	testkit.Contains(
		t,
		analyse(b, "references", ".", "total"),
		"tests/cart.rs:2:",
		"[from the language server rust-analyzer]",
	)
	testkit.Contains(t, analyse(b, "definition", "src/cart.rs", "String::new"), "pub const fn new() -> String")
	rename(b, "src/cart.rs", "total", "sum")
	holdsRenamed(b, files, "sum")
	b.Fails("code_analysis", args{"action": "diagnostics"}, "nothing was checked", "Cargo.lock")
	builds(b.World, toolchain+"/cargo", "generate-lockfile", "--offline")
	testkit.Contains(t, analyse(b, "diagnostics", ".", ""), "[0 problems in 3 files]")
	b.Write("src/cart.rs", "pub fn sum() -> String {\n    let a = String::new();\n    drop(a);\n    a\n}\n")
	for range 2 {
		testkit.Contains(t, analyse(b, "diagnostics", "src", ""), "src/cart.rs:4:5: error: use of moved value")
	}
	b.Lacks("target")
}

func TestClangdNeedsNoSetting(t *testing.T) {
	testkit.HeavyProgram(t, "clangd", "clangd")
	files := map[string]string{
		"include/cart.h": "int total(int a);\n",
		"src/cart.c":     "#include \"cart.h\"\nint total(int a) { return a; }\n",
		"src/main.c":     "#include <stdlib.h>\n#include \"cart.h\"\nint main(void) { return total(atoi(\"1\")); }\n",
	}
	b := start(t, files)
	b.Write("src/other.c", "static int other(void) { int total = 1; return total; }\n")
	testkit.Contains(
		t,
		analyse(b, "references", "src/cart.c", "total"),
		"include/cart.h:1:",
		"src/main.c:3:",
		"server clangd]",
	)
	testkit.Contains(t, analyse(b, "definition", "src/main.c", "atoi"), "a library's", "stdlib.h")
	rename(b, "src/cart.c", "total", "sum")
	holdsRenamed(b, files, "sum")
	testkit.Omits(t, b.Read("src/other.c"), "sum")
	b.Write("src/cart.c", "int sum(int a) { return b; }\n")
	testkit.Contains(t, analyse(b, "diagnostics", "src/cart.c", ""), "src/cart.c:1:25: error:")
}
