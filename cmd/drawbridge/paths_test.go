package main

import (
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// markedPath matches a path that ends in one of the names which the test below gives its files.
var markedPath = regexp.MustCompile(`[\w./~-]*marked[\w.]*`)

// These tools quote a repository for people outside it, so their paths start there.
var quotesRepository = []string{"compliance_create_tickets", "compliance_generate_audit_packet"}

func TestEachPathInAReplyCanBePassedOn(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	const code = "def Marked():\n    return Marked('ghp_aB3dE6gH9aB3dE6gH9aB3dE6gH9aB3dE6gH9')\n"
	replied := map[string]bool{}
	p.everyTool(func(g *bridgetest.Bridge, tool string, schema gjson.Result) {
		for _, place := range textArguments(schema, "") {
			name := place[strings.LastIndexByte(place, '.')+1:]
			if !pathArgument.MatchString(name) || slices.Contains(globArgument, name) ||
				slices.Contains(quotesRepository, tool) {
				continue
			}
			for _, path := range []string{"shop/src", "shop/src/deep/marked.py", p.Dir + "/shop"} {
				for _, action := range append(schema.Get("properties.action.enum").Array(), gjson.Result{}) {
					if !ondisk.Exists(p.Path("shop/.git")) {
						testkit.Check(t, exec.Command("git", "init", p.Path("shop")).Run())
					}
					p.Write("shop/.gitignore", "*.log\n")
					p.Write("shop/src/marked.log", "")
					p.Write("shop/src/marked.bin", "\x00")
					p.Write("shop/src/deep/marked.py", code)
					values := usable(tool)
					maps.Copy(values, object{"repoPath": "shop", "symbol": "Marked", "dryRun": true, place: path})
					if values["pattern"] != "**" {
						values["pattern"] = "Marked"
					}
					if action.Exists() {
						values["action"] = action.Str
					}
					result := g.Try(tool, sample(schema, "", values).(object))
					if result.IsError ||
						g.Listed()[tool].Get("annotations.destructiveHint").Bool() && tool != "replace_in_files" {
						continue
					}
					// A finding's file is for the auditor, and has a path beside it.
					text := regexp.MustCompile(`"file":"[^"]*"`).ReplaceAllString(result.Text(), "")
					for _, found := range markedPath.FindAllString(text, -1) {
						replied[tool] = true
						if g.Try("get_file_info", object{"path": found}).IsError {
							t.Errorf("%s with %s %s gave the path %s, which no tool takes", tool, place, path, found)
						}
					}
				}
			}
		}
	})
	for _, tool := range strings.Fields(`grep_search glob_search list_directory code_analysis get_project_info
		request_project_info replace_in_files compliance_scan_repo`) {
		if !replied[tool] {
			t.Errorf("%s gave no path", tool)
		}
	}
}

func TestARelativePathStartsAtTheFirstAllowedFolder(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	for _, name := range []string{"a/b/inner.txt", "b/outer.txt", "~/odd.txt"} {
		p.Write(filepath.Join(p.Dir, name), "hit")
	}
	second := filepath.Dir(p.Write(p.Outside+"/second/far.txt", "hit"))
	g := bridgetest.Connect(p.World, p.command(built+"/drawbridge", "serve", p.Dir, second, "--", "--sandbox=off"), "")
	testkit.Contains(t, g.Instructions, "get_project_info", "A relative path starts at the first allowed folder.")
	g.OK("change_directory", object{"path": "a"})
	testkit.Contains(t, g.OK("run_command", object{"command": "echo *", "cwd": "b"}), "outer.txt")
	testkit.Contains(t, g.OK("change_directory", object{"path": "b"}), p.Path("b"))
	for _, folder := range []string{".", "a", second} {
		found := g.OK("grep_search", object{"pattern": "hit", "path": folder, "output": "files"})
		for path := range strings.SplitSeq(found, "\n") {
			testkit.Contains(t, g.OK("read_file", object{"path": path}), "hit")
		}
	}
}
