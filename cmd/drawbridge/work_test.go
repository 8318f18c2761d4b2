package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// atWork installs every bridge as the README says, for a copy of other people's code.
func atWork(t *testing.T, code string) *person {
	t.Helper()
	t.Parallel()
	p := newPerson(t)
	testkit.Check(t, os.CopyFS(p.Dir, os.DirFS(code)))
	p.runs("install", ".", "--write", "--bridges", "all", "--config", p.Outside+"/client.json")
	return p
}

// chat uses only the policy that install has recorded.
func (p *person) chat() *bridgetest.Bridge {
	return bridgetest.Connect(p.World, p.command(filepath.Join(built, "drawbridge"), "serve"), "")
}

func goModule(t *testing.T) string {
	t.Helper()
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/mattn/go-shellwords").Output()
	testkit.Check(t, err)
	return strings.TrimSpace(string(folder))
}

func npmPackage(t *testing.T) string {
	t.Helper()
	if os.Getenv("MCP_NODE_MODULES") == "" {
		testkit.Unavailable(t, "MCP_NODE_MODULES to name a node_modules with @modelcontextprotocol/sdk")
	}
	return filepath.Join(os.Getenv("MCP_NODE_MODULES"), "bytes")
}

// runToItsEnd returns all that a command prints, also if a busy machine makes it go on as a job.
func runToItsEnd(g *bridgetest.Bridge, command string) string {
	g.T.Helper()
	output := g.OK("run_command", object{"command": command})
	for running := regexp.MustCompile(`\[job (\d+) running]$`); running.MatchString(output); {
		output += "\n" + g.OK("read_job", object{"jobId": running.FindStringSubmatch(output)[1], "wait": 30_000})
	}
	return output
}

func TestFixingABugAcrossFilesAndRunningTheTests(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	testkit.Program(t, "gopls", "gopls")
	p := atWork(t, goModule(t))
	original := p.Snapshot(".")
	for _, file := range []string{"util_posix.go", "util_windows.go"} {
		pattern := regexp.MustCompile(`return (strings\.Trim.*), nil`)
		testkit.Equal(t, pattern.MatchString(p.Read(file)), true)
		p.Write(file, pattern.ReplaceAllString(p.Read(file), "return strings.ToUpper($1), nil"))
	}
	g := p.chat()
	testkit.Contains(t, g.OK("auto_skill_match", object{"request": "my tests are failing, find the bug"}),
		"master-debugger")
	testkit.Contains(t, runToItsEnd(g, "go test -vet=off -run Backtick ."), "--- FAIL")
	testkit.Contains(t, g.OK("grep_search", object{"pattern": "ToUpper", "glob": "util*"}), "util_posix.go:",
		"util_windows.go:")
	g.OK("replace_in_files",
		object{"pattern": `strings\.ToUpper\((.*)\), nil`, "replacement": "$1, nil", "glob": "util*", "dryRun": false})
	testkit.Contains(t, runToItsEnd(g, "go test -vet=off -run Backtick ."), "ok ", "[exit 0]")
	p.Matches(".", original)

	renamed := g.OK("rename_symbol",
		object{"path": "util_posix.go", "symbol": "shellRun", "newName": "runShell", "dryRun": false})
	testkit.Contains(
		t,
		renamed,
		"shellwords.go",
		"declare the name too, perhaps for another system or feature: util_windows.go",
	)
	g.OK("undo_change", nil)
	p.Matches(".", original)
}

func TestPlanningAFeatureAndRecallingItAfterARestart(t *testing.T) {
	p := atWork(t, npmPackage(t))
	g := p.chat()
	testkit.Contains(t, g.OK("code_analysis", object{"action": "outline", "path": "index.js"}), "parse", "format")
	first := gjson.Get(
		g.OK("create_task", object{"title": "Parse KiB and MiB", "project": "bytes"}),
		"@dig:id|0",
	).String()
	second := gjson.Get(
		g.OK(
			"create_task",
			object{"title": "Document the new units", "project": "bytes", "dependsOn": []string{first}},
		),
		"@dig:id|0",
	).String()
	g.OK(
		"create_entities",
		object{
			"entities": []object{
				{
					"name":         "bytes",
					"entityType":   "package",
					"observations": []string{"The units are in the map at the top of index.js"},
				},
			},
		},
	)
	testkit.Check(t, g.Close())

	g = p.chat()
	testkit.Contains(t, g.OK("search_nodes", object{"query": "Where are the units defined?"}), "top of index.js")
	testkit.Contains(t, g.OK("claim_task", object{"assignee": "me", "id": second}), "has 1 open blocker")
	testkit.Contains(t, g.OK("claim_task", object{"assignee": "me"}), "Parse KiB")
	testkit.Contains(t, g.OK("update_task", object{"id": first, "status": "completed"}), "unblocked")
}

func TestTakingAFindingThroughToATicketAndAFix(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	p, filed := atWork(t, npmPackage(t)), make(chan string, 10)
	tracker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			filed <- string(body)
			w.WriteHeader(http.StatusCreated)
			fmt.Fprint(w, `{"number": 7, "html_url": "https://tracker.example/7"}`)
		} else {
			fmt.Fprint(w, "[]")
		}
	}))
	defer tracker.Close()
	secret := "ghp_" + "x7Kq2mWv9Lr4Tz8Nb1Yc6Hd3" + "Jf5Gs0PaUeXo"
	p.Write("publish.js", "const token = \""+secret+"\";\n")
	p.Write(p.State()+"/config.yaml", p.Read(p.State()+"/config.yaml")+"scriptedApprovals: true\n")
	p.env = append(p.env, "GITHUB_API_URL="+tracker.URL, "GH_TOKEN=made-up")
	g, scan := p.chat(), object{"repoPath": ".", "offline": true, "includePaths": []string{"*.js"}}

	testkit.Equal(t, gjson.Get(g.OK("compliance_scan_repo", scan), "findings.#.file").Raw, `["publish.js"]`)
	plan := gjson.Get(
		g.OK("compliance_create_tickets", object{"repoPath": ".", "targetRepo": "acme/bytes"}),
		"planId",
	).Str
	approving := object{"repoPath": ".", "planId": plan, "approvedBy": "me"}
	refusal := g.Fails("compliance_approve_ticket_plan", approving)
	p.runs("approve", regexp.MustCompile(`approve (\w+)$`).FindStringSubmatch(refusal)[1], "--yes")
	g.OK("compliance_approve_ticket_plan", approving)
	testkit.Contains(t,
		g.OK("compliance_create_tickets", object{"repoPath": ".", "dryRun": false, "approvedPlanId": plan}),
		"tracker.example/7")
	ticket := <-filed
	testkit.Contains(t, ticket, "publish.js")

	g.OK(
		"edit_file",
		object{
			"path":  "publish.js",
			"edits": []object{{"oldText": `"` + secret + `"`, "newText": "process.env.TOKEN"}},
		},
	)
	testkit.Equal(t, gjson.Get(g.OK("compliance_scan_repo", scan), "[findings.#,changes.fixed]").Raw, "[0,1]")
	testkit.Omits(t, ticket+p.chain(), secret)
	testkit.Contains(t, g.OK("compliance_verify_audit_chain", nil), "PASS")
}
