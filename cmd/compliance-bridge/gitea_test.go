package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

type gitea struct {
	t          testing.TB
	api, token string
}

// startGitea returns a Gitea server with the repository acme/shop.
func startGitea(w *testkit.World) gitea {
	t, program, folder := w.T, testkit.HeavyProgram(w.T, "gitea", "Gitea"), filepath.Join(w.Outside, "gitea")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	free.Close()
	config := w.Write(filepath.Join(folder, "app.ini"), fmt.Sprintf(`I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://%s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[api]
DEFAULT_PAGING_NUM = 2
[cron.update_checker]
ENABLED = false
`, free.Addr().(*net.TCPAddr).Port, free.Addr()))
	command := func(words ...string) *exec.Cmd {
		cmd := exec.CommandContext(
			t.Context(),
			program,
			append([]string{"--work-path", folder, "--config", config}, words...)...)
		cmd.Env = w.Env()
		return cmd
	}
	var printed []byte
	for _, line := range []string{
		"migrate",
		"admin user create --username acme --email test@example.com --random-password --must-change-password=false",
		"admin user generate-access-token --username acme --scopes all --raw",
	} {
		if printed, err = command(strings.Fields(line)...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", line, err, printed)
		}
	}
	server, words := command("web"), strings.Fields(string(printed))
	testkit.Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for range 600 {
		if connection, err := net.Dial("tcp", free.Addr().String()); err == nil {
			connection.Close()
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	g := gitea{t, fmt.Sprintf("http://%s/api/v1", free.Addr()), words[len(words)-1]}
	g.call("POST", "/user/repos", args{"name": "shop"})
	return g
}

func (g gitea) call(method, path string, body args) string {
	sent, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.api+path, strings.NewReader(string(sent)))
	testkit.Check(g.t, err)
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	testkit.Check(g.t, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		g.t.Fatalf("%s %s: %s", method, path, answer)
	}
	return string(answer)
}

func TestTheDemoBecomesIssuesInGitea(t *testing.T) {
	testkit.HeavyProgram(t, "checkov", "checkov")
	w := world(t)
	g := startGitea(w)
	env := append(newMirror(t).env(), trustingClient, "GITHUB_API_URL="+g.api, "GITHUB_TOKEN="+g.token)
	s := startIn(w, env...)
	s.OK("compliance_create_demo_fixture", args{"outputDir": "."})
	s.Write("@acme #1 [a](b) www.example.com `x` <b>.txt", token(1))
	testkit.Equal(t, s.scan().Complete, true)
	s.OK("compliance_generate_audit_packet", inRepo())
	options := args{"targetRepo": "acme/shop", "maxItems": 8, "labelPolicy": "create-if-missing", "reopenClosed": true}
	plan := s.approved(options)
	testkit.Equal(
		t,
		g.call("GET", "/repos/acme/shop/issues", nil)+g.call("GET", "/repos/acme/shop/labels", nil),
		"[]\n[]\n",
	)
	testkit.Equal(t, tally(s.file(plan)), "completed: 8 created, 0 duplicates, 0 reopened")
	testkit.Contains(
		t,
		g.call("GET", "/repos/acme/shop/issues?limit=50", nil),
		"aws-access-token",
		"GHSA-test-3",
		"CKV_AWS_24",
		`"name":"severity:high"`,
	)

	var first struct{ Body string }
	testkit.Check(t, json.Unmarshal([]byte(g.call("GET", "/repos/acme/shop/issues/1", nil)), &first))
	rendered := g.call(
		"POST",
		"/repos/acme/shop/markdown",
		args{"Text": first.Body, "Mode": "comment", "Context": "acme/shop"},
	)
	testkit.Contains(t, rendered, "@acme #1")
	testkit.Omits(t, rendered, "<a ", "<b>")

	// The second round is on a machine that knows nothing of the first.
	again := startIn(w, append(env, "DRAWBRIDGE_HOME="+filepath.Join(w.Home, "other"))...)
	again.scan()
	next := again.plan(options)
	testkit.Equal(t, []int{len(next.WouldCreate), len(next.Skipped)}, []int{8, 0})
	testkit.Equal(t, slices.Contains(next.WouldCreate, plan.WouldCreate[7]), false)
	testkit.Equal(t, tally(s.file(plan)), "completed: 0 created, 8 duplicates, 0 reopened")
	g.call("PATCH", "/repos/acme/shop/issues/3", args{"state": "closed"})
	second := again.approved(options)
	testkit.Equal(t, second.PlanID, plan.PlanID)
	testkit.Equal(t, tally(again.file(second)), "completed: 0 created, 7 duplicates, 1 reopened")
	testkit.Contains(t, g.call("GET", "/repos/acme/shop", nil), `"open_issues_count":8`)
	s.keepsNo(g.token)
}
