package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func projectInfo(b *bridgetest.Bridge, path string) string {
	b.T.Helper()
	return filepath.ToSlash(b.OK("get_project_info", args{"path": path}))
}

func TestProjectInfoHasTheInstructionsOnceAndUnderThePolicy(t *testing.T) {
	w := newWorld(t, map[string]string{
		"CLAUDE.md":      "Every project uses tabs.",
		"shop/AGENTS.md": "\uFEFFRun the linter.\r\nSee @docs/style\\ guide.md, and ask @alice.\r\n",
		"shop/CLAUDE.md": "@AGENTS.md\n@../../outside/notes.md @.env\n" +
			"Not `@docs/span.md`\n```\n@docs/span.md\n```\n",
		"shop/docs/style guide.md":          "Short names. @../CLAUDE.md",
		"shop/docs/span.md":                 "classified",
		"shop/.env":                         "classified",
		"shop/.claude/rules/all.md":         "Always test.",
		"shop/.claude/rules/some.md":        "---\npaths: [web/**]\n---\nclassified",
		"shop/web/CLAUDE.md":                "classified",
		"shop/.claude/skills/ship/SKILL.md": "---\ndescription: How we release.\n---\nclassified",
		"shop/package.json":                 `{"scripts": {"build": "tsc", "test": "vitest run"}}`,
		"shop/pnpm-lock.yaml":               "",
		"shop/Makefile":                     "CC := cc\nlint:\n\teslint\n.PHONY: lint\n",
		"shop/cart.go":                      "package shop\n\nfunc Total() {}\n",
	})
	w.Write(filepath.Join(w.Dir, "..", "outside", "notes.md"), "classified")
	b := bridgetest.Start(w, "DENIED_PATHS=**/.env")
	info := projectInfo(b, "shop")
	testkit.Contains(
		t,
		info,
		"==> CLAUDE.md <==\nEvery project uses tabs.",
		"==> shop/AGENTS.md <==\nRun the linter.\nSee",
		"==> shop/docs/style guide.md <==\nShort names.",
		"Always test.",
		"keeps out the import @.env",
		"keeps out the import @../../outside/notes.md",
		"shop/web/CLAUDE.md, shop/.claude/rules/some.md]",
		"shop/.claude/skills/ship/SKILL.md: How we release.",
		"pnpm install; pnpm run test (vitest run) | build\nmake lint\n",
		"Go (1 file)",
		"shop/cart.go\n  3 func Total",
		"No git repository",
	)
	testkit.Omits(t, info, "classified")
	testkit.Equal(t, strings.Count(info, "Run the linter."), 1)
	testkit.Contains(t, b.Instructions, "get_project_info")

	w.Write("shop/AGENTS.md", strings.Repeat("A rule of some length.\n", 5000))
	testkit.Contains(
		t,
		projectInfo(b, "shop"),
		"Every project uses tabs.",
		"Always test.",
		"[cut; read_file with offset=",
	)
}

func TestProjectInfoFollowsGit(t *testing.T) {
	testkit.Program(t, "git", "git")
	w := newWorld(
		t,
		map[string]string{
			"shop/a.py":           "",
			"shop/sub/b.py":       "",
			"shop/pyproject.toml": "[tool.pytest]",
			"shop/uv.lock":        "",
		},
	)
	git := func(words ...string) {
		builds(
			w,
			append([]string{"git", "-C", "shop", "-c", "user.name=A", "-c", "user.email=a@example.com"}, words...)...)
	}
	git("init", "-b", "work")
	b := bridgetest.Start(w, "DENIED_PATHS=**/private*")
	testkit.Contains(
		t,
		projectInfo(b, "shop"),
		"on work",
		"? shop/a.py",
		"Recent commits:\nnone",
		"uv run python -m pytest",
	)
	git("add", ".")
	git("commit", "-m", "Begin")
	w.Write("shop/sub/b.py", "changed")
	w.Write("shop/private.txt", "")
	for _, path := range []string{"shop", "shop/sub", "shop/a.py"} {
		info := projectInfo(b, path)
		testkit.Contains(t, info, "Branch: work\nUncommitted:\nM shop/sub/b.py\nRecent commits:", " Begin\n")
		testkit.Omits(t, info, "private")
	}
}

func TestANotebookIsSearchedAndReplacedByItsCellsText(t *testing.T) {
	const notebook = `{"cells": [{"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [
		{"output_type": "stream", "name": "stdout", "text": ["total code\n"]}],
		"source": ["import a\n", "print(\"caf\u00e9 total\")"]}], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}`
	b := start(t, map[string]string{"a.ipynb": notebook, "filler.txt": strings.Repeat("filler\n", 50_000)})
	for range 3 { // The last goes through the index.
		time.Sleep(60 * time.Millisecond)
		testkit.Equal(t, b.OK("grep_search", args{"pattern": `"café total"|code`}), `a.ipynb:3:print("café total")`)
	}
	testkit.Contains(
		t,
		b.OK("grep_search", args{"pattern": "^import", "context": 1}),
		"a.ipynb-1-[cell 1, code]\na.ipynb:2:import a",
	)
	b.OK("replace_in_files", args{"pattern": "^import a|code", "replacement": `import "b"`, "dryRun": false})
	b.Holds("a.ipynb", strings.Replace(notebook, `"import a\n", `, `"import \"b\"\n",`, 1))
}

func TestWhatWasSkippedTakesOneShortLine(t *testing.T) {
	w := newWorld(t, map[string]string{"a.txt": "hit\nhit\n", ".gitignore": "*.log\n", ".git/HEAD": "", "secret": ""})
	for _, name := range strings.Fields("a b c d e f g h i") {
		w.Write(name+".log", "hit")
		w.Write(name+".bin", "\x00")
	}
	testkit.Equal(t, bridgetest.Start(w, "DENIED_PATHS=**/secret").OK("grep_search", args{"pattern": "hit"}),
		"a.txt:1:hit\na.txt:2:hit\n"+
			"[skipped: 9 ignored, unless includeIgnored (a.log, b.log, …); "+
			"9 binary (a.bin, …); 1 hidden by the policy]")
}
