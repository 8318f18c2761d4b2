package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Each text argument is a path by its name, or is listed here. A new one fails the test until it is one or the other.
var (
	pathArgument  = regexp.MustCompile(`(?i)(?:paths?|dir|cwd|source|destination|sarif)$`)
	otherArgument = strings.Fields(
		`approvedBy approvedPlanId args assignee base category changeId channel command containing content contents
		continues conversationId dependsOn description due dueBefore encoding entityName entityNames entityType
		expression from
		glob id input jobId key label labels message model name names newName newText note observations oldText pages
		parent pattern planId priority project prompt query question range reason ref relationType replacement request
		result role runId sheet skillName status stdin supersedes symbol targetRepo text title to triggerId url
		waitFor`,
	)
	// These pick among what lies below another path, and so match nothing.
	globArgument = []string{"includePaths", "excludePaths"}
)

// textArguments gives the place of each in a schema, such as edits.path.
func textArguments(schema gjson.Result, place string) (all []string) {
	if schema.Get("type").Str == "string" && !schema.Get("enum").Exists() {
		return []string{place}
	} else if items := schema.Get("items"); items.Exists() {
		return textArguments(items, place)
	}
	for name, member := range schema.Get("properties").ForEach {
		all = append(all, textArguments(member, strings.TrimPrefix(place+"."+name.Str, "."))...)
	}
	return all
}

// sample gives the least that a schema takes, with these values at their places.
func sample(schema gjson.Result, place string, values object) any {
	switch value, isGiven := values[place]; {
	case schema.Get("items").Exists():
		return []any{sample(schema.Get("items"), place, values)}
	case isGiven:
		return value
	case schema.Get("enum").Exists():
		return schema.Get("enum.0").Str
	case schema.Get("type").Str != "object":
		return object{"string": "x", "integer": 1, "number": 1, "boolean": true}[schema.Get("type").Str]
	}
	members := object{}
	for name, member := range schema.Get("properties").ForEach {
		inner := strings.TrimPrefix(place+"."+name.Str, ".")
		isWanted := slices.ContainsFunc(
			slices.Collect(maps.Keys(values)),
			func(given string) bool { return strings.HasPrefix(given+".", inner+".") },
		)
		if isWanted || strings.Contains(schema.Get("required").Raw, name.Raw) {
			members[name.Str] = sample(member, inner, values)
		}
	}
	return members
}

// everyTool serves all bridges, on each side of the relay in turn. Nothing that they start reaches beyond the test.
func (p *person) everyTool(try func(g *bridgetest.Bridge, tool string, schema gjson.Result)) {
	p.inFront("xdg-open", "exit 1")
	done := map[string]bool{}
	for _, side := range []string{"desktop", "code"} {
		cmd := p.command(built+"/drawbridge", "serve", p.Dir, "--", "--read-only=false", "--denied-paths=**/private*",
			"--relay-side", side, "--claude-path", p.Outside+"/none")
		g := bridgetest.Connect(p.World, cmd, "")
		for tool, definition := range g.Listed() {
			if !done[tool] {
				done[tool] = true
				try(g, tool, definition.Get("inputSchema"))
			}
		}
	}
	testkit.Equal(p.T, len(done) > 80, true)
}

// usable are values with which a call gets as far as its paths.
func usable(tool string) object {
	values := object{
		"offline":     true,
		"overwrite":   true,
		"recursive":   true,
		"source":      "inside.txt",
		"destination": "moved.txt",
		"repoPath":    ".",
		"dryRun":      false,
		"symbol":      "TOPSECRET",
	}
	maps.Copy(values, map[string]object{
		"edit_file":                  {"edits.oldText": "TOP"},
		"edit_cells":                 {"edits.text": "x"},
		"grep_search":                {"pattern": "TOP.*"},
		"glob_search":                {"pattern": "**"},
		"replace_in_files":           {"pattern": "TOP"},
		"run_command":                {"command": "ls"},
		"run_background":             {"command": "ls"},
		"execute_from_code":          {"action": "analyze_file"},
		"debug_with_browser_context": {"url": "about:blank"},
		"read_skill_file":            {"skillName": "own"},
	}[tool])
	return values
}

func TestNoPathArgumentOfAnyToolLeavesTheFence(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write(p.Home+"/.claude/skills/own/SKILL.md", "---\ndescription: Mine.\n---\nText.")
	p.env = append(p.env, "DRAWBRIDGE_HOME="+p.Path("state"))
	forbidden := map[string]string{"linked.md": "outside", "../project-next-door/secret.md": "outside"}
	for folder, words := range map[string]string{
		p.Outside:            "outside",
		p.Path("link"):       "outside",
		p.Path("private"):    "DENIED_PATHS",
		p.Path("state/kept"): "DRAWBRIDGE_HOME",
	} {
		p.Write(strings.Replace(folder, p.Path("link"), p.Outside, 1)+"/secret.md",
			"func TOPSECRET() {} // classified\n")
		forbidden[folder+"/."], forbidden[folder+"/secret.md"], forbidden[folder+"/new.md"] = words, words, words
	}
	p.inFront("xdg-open", "exit 1") // before the snapshot, which has it
	before := fmt.Sprint(p.Snapshot(p.Outside), p.Snapshot("private"), p.Snapshot("state/kept"))

	p.everyTool(func(g *bridgetest.Bridge, tool string, schema gjson.Result) {
		for _, place := range textArguments(schema, "") {
			name := place[strings.LastIndexByte(place, '.')+1:]
			if !pathArgument.MatchString(name) {
				if !slices.Contains(otherArgument, name) {
					t.Errorf("say whether %s of %s is a path", place, tool)
				}
				continue
			}
			for path, words := range forbidden {
				values := usable(tool)
				if strings.HasPrefix(place, "moves.") {
					values = object{"moves.source": values["source"], "moves.destination": values["destination"]}
				}
				values[place] = path
				// These take a link itself, which is inside.
				takesLink := (slices.Contains([]string{"delete_file", "move_file", "undo_change"}, tool) ||
					place == "destination") &&
					(path == "linked.md" || strings.HasSuffix(path, "/link/."))
				for _, left := range []string{"link", "linked.md", "moved.txt"} {
					testkit.Check(t, os.RemoveAll(p.Path(left)))
				}
				p.Link("link", p.Outside)
				p.Link("linked.md", p.Outside+"/secret.md")
				p.Write("inside.txt", "mine")
				result := g.Try(tool, sample(schema, "", values).(object))
				switch said := result.Text(); {
				case strings.Contains(said, "classified"):
					t.Errorf("%s read %s through %s", tool, path, place)
				case slices.Contains(globArgument, name), takesLink:
				case result.IsError && (tool == "read_skill_file" || strings.Contains(said, "must end in .md")):
				case !strings.Contains(said, words):
					t.Errorf("%s with %s %s was not refused for that: %.300s", tool, place, path, said)
				}
			}
		}
	})
	testkit.Equal(t, fmt.Sprint(p.Snapshot(p.Outside), p.Snapshot("private"), p.Snapshot("state/kept")), before)
}

func TestEveryCallIsOnTheChainOnce(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	want, got := map[string]int{}, map[string]int{}
	var last *bridgetest.Bridge
	p.everyTool(func(g *bridgetest.Bridge, tool string, schema gjson.Result) {
		g.Try(tool, sample(schema, "", usable(tool)).(object))
		g.Fails(tool, object{"noSuchArgument": 1}, "unknown argument")
		want[tool], last = 2, g
	})
	for _, entry := range last.Chain() {
		if slices.Contains([]string{audit.KindCall, audit.KindRefusal, audit.KindEnd}, entry.Kind) {
			got[entry.Tool]++
		}
	}
	testkit.Equal(t, got, want)
}
