package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

const markup = "<img src=x onerror=alert(1)>.tf"

// serve returns a function that gives the next address that the person is shown.
func (s session) serve() func() string {
	cmd := s.command("dashboard")
	output, err := cmd.StdoutPipe()
	testkit.Check(s.T, err)
	testkit.Check(s.T, cmd.Start())
	s.T.Cleanup(func() {
		if cmd.Process.Signal(os.Interrupt) == nil {
			testkit.Check(s.T, cmd.Wait())
			return
		}
		testkit.Check(s.T, cmd.Process.Kill()) // Windows has no signals.
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(output)
	return func() string {
		for lines.Scan() {
			if line := strings.TrimSpace(lines.Text()); strings.HasPrefix(line, "http://127.0.0.1:") {
				return line
			}
		}
		return "it printed no address"
	}
}

func TestTheResourceIsOnePageOfText(t *testing.T) {
	s := start(t)
	s.Write(testkit.FileName("a b+é/"+markup+"/</script><!--"), token(1))
	repo := args{"repoPath": "a b+é"}
	s.scan(repo)
	page, err := s.Page(bridgetest.Record[openDashboardOutput](s.Bridge, "compliance_open_dashboard", repo).ResourceURI)
	testkit.Check(t, err)
	testkit.Contains(t, page, `id="drawbridge-own-page"`, "onerror=alert(1)", "there is no GH_TOKEN")
	testkit.Omits(t, page, "<img", "<!--", token(1), ` src="`, "@import")
	_, err = s.Page("compliance://dashboard?repoPath=" + filepath.ToSlash(s.Dir))
	testkit.Check(t, err)
	_, err = s.Page("compliance://dashboard?repoPath=" + filepath.ToSlash(s.Outside))
	testkit.Fails(t, err, "outside")
}

func TestTheBrowsersTokenWorksOnce(t *testing.T) {
	s := start(t)
	s.Write("a.txt", token(1))
	origin, once, _ := strings.Cut(s.serve()(), "/#")
	post := func(path, secret, body string, change func(*http.Request)) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, origin+path, strings.NewReader(body))
		testkit.Check(t, err)
		if request.Header.Set("Authorization", "Bearer "+secret); change != nil {
			change(request)
		}
		response, err := http.DefaultClient.Do(request)
		testkit.Check(t, err)
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", string(answer))
	}
	testkit.Contains(t, post("/key", "guess", "", nil), "401")
	testkit.Contains(t, post("/compliance/board", once, "", nil), "401")
	key := strings.Split(post("/key", once, "", nil), `"`)[1]
	testkit.Contains(t, post("/key", once, "", nil), "401")
	testkit.Contains(t, post("/compliance/board", key, "", func(r *http.Request) { r.Host = "example.com" }), "403")
	testkit.Contains(
		t,
		post("/compliance/board", key, "", func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") }),
		"403",
	)
	const scanOfRoot = `{"tool": "compliance_scan_repo", "arguments": {"repoPath": "/"}}`
	testkit.Contains(t, post("/compliance/call", key, scanOfRoot, nil), "200", "1 finding")
	testkit.Contains(t, post("/compliance/call", key, `{"tool": "compliance_create_demo_fixture"}`, nil), "422")
	testkit.Contains(t, string(s.Chain()[1].Data), `"client":"dashboard"`)
	s.keepsNo(once, key)
}

// click runs a scenario of testdata/click.cjs, which can have the helpers run by their names.
func (s session) click(scenario string, helpers map[string]func() string, more ...args) {
	s.T.Helper()
	run := testkit.Scenario{
		Script: "testdata/click.cjs", Name: scenario,
		Helpers: map[string]func() string{}, Setup: args{"markup": markup, "repoPath": s.Dir},
	}
	if scenario == "app" {
		run.Bridge = bridgetest.Command(s.World, nil, s.env...)
	} else {
		run.Helpers["address"] = s.serve()
		run.Setup["address"] = run.Helpers["address"]()
	}
	maps.Copy(run.Helpers, helpers)
	for _, some := range more {
		maps.Copy(run.Setup, some)
	}
	testkit.RunScenario(s.T, run)
}

func TestChromiumClicksThrough(t *testing.T) {
	testkit.HeavyProgram(t, "checkov", "checkov")
	for scenario, way := range map[string]string{"browser": `"way":"browser"`, "app": `"way":"client"`} {
		t.Run(scenario, func(t *testing.T) {
			tr := newTracker(t)
			s := start(t, append(tr.gitHubEnv(), newMirror(t).env()...)...)
			s.OK("compliance_create_demo_fixture", args{"outputDir": "."})
			s.Write("old.txt", token(1))
			s.scan()
			testkit.Check(t, os.Remove(s.Path("old.txt")))
			s.Write(markup, volume)
			s.click(scenario, nil)
			testkit.Equal(t, len(tr.filed()), 3)
			var approvals []string
			for _, entry := range s.Chain() {
				if entry.Kind == "approval" {
					approvals = append(approvals, string(entry.Data))
				}
			}
			testkit.Equal(t, len(approvals), 1)
			testkit.Contains(t, approvals[0], way)
		})
	}
}

func TestChromiumWithTenThousandFindingsAndNoToken(t *testing.T) {
	testkit.HeavyProgram(t, "chromium", "Chromium")
	s := start(t)
	for file := range 500 {
		var content string
		for line := range 20 {
			content += token([]int{file, line}) + "\n"
		}
		s.Write(fmt.Sprintf("src/file%03d.txt", file), content)
	}
	s.click("many", nil)
}

func TestChromiumFollowsAFilingThatFailsAndFilesTheRest(t *testing.T) {
	testkit.HeavyProgram(t, "chromium", "Chromium")
	tr := newTracker(t)
	released := make(chan struct{})
	tr.hooks = append(
		slices.Repeat(append(tr.hooks, letThrough), 8),
		func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
			select {
			case <-released:
			case <-t.Context().Done():
			}
			respond(w, http.StatusBadRequest, args{})
		},
	)
	s := withFindings(t, 130, tr.jiraEnv()...)
	release := func() string {
		close(released)
		return ""
	}
	s.click("filing", map[string]func() string{"release": release}, args{"project": "SEC"})
	testkit.Equal(t, len(tr.filed()), 100)
}

func TestChromiumFollowsAFilingThatOutlastsItsReply(t *testing.T) {
	testkit.HeavyProgram(t, "chromium", "Chromium")
	tr := newTracker(t)
	tr.hooks = append(tr.hooks, letThrough, limited(http.StatusTooManyRequests, "Retry-After", "46"))
	withFindings(t, 2, tr.gitHubEnv()...).click("slowFiling", nil)
	testkit.Equal(t, len(tr.filed()), 2)
}

func TestChromiumWhileOtherThingsHappen(t *testing.T) {
	testkit.HeavyProgram(t, "chromium", "Chromium")
	s := start(t, append(newTracker(t).gitHubEnv(), "GH_TOKEN=wrong")...)
	s.Write("a.txt", token(1))
	s.Write("compose.yml", "services: {a: {privileged: true}}")
	first := s.scan().RunID
	states, _ := filepath.Glob(filepath.Join(s.State(), "compliance", "*", "runs"))
	s.Write(filepath.Join(states[0], first+"z"), "") // A killed scan leaves only this.
	scanElsewhere := func() string {
		shown := s.get().RunID
		s.Write("compose.yml", "services: {a: {}}")
		s.scan()
		return shown
	}
	s.click("interruptions", map[string]func() string{"scan": scanElsewhere})
}
