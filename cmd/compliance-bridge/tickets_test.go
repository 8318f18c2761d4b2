package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

const trustingClient = "APPROVALS=client"

var shop = args{"targetRepo": "acme/shop"}

// withFindings returns a scanned repository with that many secrets, whose approvals the client gives.
func withFindings(t *testing.T, n int, env ...string) session {
	t.Helper()
	s := start(t, append([]string{trustingClient}, env...)...)
	for i := range n {
		s.Write(fmt.Sprint("file", i), token(i))
	}
	s.scan()
	return s
}

func (s session) plan(more ...args) compliance.Preview {
	s.T.Helper()
	return bridgetest.Record[compliance.Preview](s.Bridge, "compliance_create_tickets", inRepo(more...))
}

func approving(plan compliance.Preview) args {
	return inRepo(args{"planId": plan.PlanID, "approvedBy": "The tester"})
}
func filing(plan compliance.Preview) args {
	return inRepo(args{"dryRun": false, "approvedPlanId": plan.PlanID})
}

func (s session) approved(more ...args) compliance.Preview {
	s.T.Helper()
	plan := s.plan(more...)
	s.OK("compliance_approve_ticket_plan", approving(plan))
	return plan
}

func (s session) file(plan compliance.Preview) compliance.Execution {
	s.T.Helper()
	done := bridgetest.Record[compliance.Execution](s.Bridge, "compliance_create_tickets", filing(plan))
	for done.Status == compliance.Running {
		done = *s.get(args{"wait": 30_000}).Tickets
	}
	return done
}

func tally(e compliance.Execution) string {
	return fmt.Sprintf(
		"%s: %d created, %d duplicates, %d reopened",
		e.Status,
		e.Summary.Created,
		e.Summary.Duplicates,
		e.Summary.Reopened,
	)
}

func TestAPlanIsTheSameAnywhereAndOnlyThere(t *testing.T) {
	t.Parallel()
	planIn := func(remote string, more args) compliance.Preview {
		s := startIn(testkit.NewWorld(t))
		s.Write("a.txt", token(1))
		s.git("init", "-q")
		s.git("remote", "add", "origin", remote)
		s.scan()
		plan := s.plan(more)
		testkit.Equal(
			t,
			fmt.Sprintf("%x", sha256.Sum256([]byte(s.Read(".compliance/approvals/pending/"+plan.PlanID+".json")))),
			plan.PlanID,
		)
		s.keepsNo(trackerToken)
		return plan
	}
	first := planIn("git@github.com:Acme/Shop.git", nil)
	testkit.Equal(t, first.Destination.Project, "acme/shop")
	testkit.Equal(t, len(first.WouldCreate), 1)
	testkit.Equal(t, first.DuplicatesChecked, false)
	testkit.Contains(t, first.Notes[0], "Duplicates were not checked", "GH_TOKEN")
	testkit.Equal(
		t,
		planIn(
			"https://me:"+trackerToken+"@github.com/acme/shop/",
			args{"targetRepo": "https://github.com/acme/shop"},
		).PlanID,
		first.PlanID,
	)
	for remote, more := range map[string]args{
		"ssh://git@github.com:22/acme/fork": shop,
		"git@github.com:acme/shop":          {"targetRepo": "acme/other"},
		"git@github.com:acme/shop.git":      {"reopenClosed": true},
		"https://github.com/acme/shop":      {"labelPolicy": "create-if-missing"},
	} {
		testkit.Omits(t, planIn(remote, more).PlanID, first.PlanID)
	}
}

func TestADryRunNeedsNoDestinationAndFilingDoes(t *testing.T) {
	tracker := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the tracker was asked for %s", r.URL)
	}))
	t.Cleanup(tracker.Close)
	s := start(t, "GH_TOKEN=made-up", "GITHUB_API_URL="+tracker.URL)
	s.OK("compliance_create_demo_fixture", args{"outputDir": "."})
	s.scan()
	check := func(s session, target, advice string) compliance.Preview {
		t.Helper()
		plan := s.plan(args{"target": target})
		if len(plan.WouldCreate) == 0 {
			t.Fatalf("the dry run shows no tickets: %+v", plan)
		}
		testkit.Equal(t, plan.TrackerError, "")
		testkit.Contains(t, strings.Join(plan.Notes, " "), "cannot be filed", advice)
		s.Fails("compliance_approve_ticket_plan", approving(plan), "no destination")
		s.Fails("compliance_create_tickets", filing(plan), "no destination")
		return plan
	}
	plan := check(s, "github", "owner/name")
	check(startIn(s.World, "JIRA_PROJECT_KEY=SEC"), "jira", "JIRA_BASE_URL")
	check(startIn(s.World, "JIRA_BASE_URL="+tracker.URL), "jira", "JIRA_PROJECT_KEY")

	printed := s.exits(0, "ci", "--create-tickets", "--dry-run")
	testkit.Contains(t, printed, plan.WouldCreate[0].Title, "owner/name")
	testkit.Omits(t, printed, "--approved-plan-id")

	s.git("init", "-q")
	s.git("remote", "add", "origin", "git@example.com:acme/shop")
	check(s, "github", "owner/name")
}

func TestABadDestinationIsNamed(t *testing.T) {
	s := withFindings(t, 1)
	s.git("init", "-q")
	s.git("remote", "add", "origin", "git@example.com:acme/shop")
	for _, project := range []string{"shop", "acme/..", "a/b/c", "a/b?x"} {
		s.Fails("compliance_create_tickets", inRepo(args{"targetRepo": project}), "owner/name")
	}
	startIn(s.World, "JIRA_BASE_URL=http://example.com").
		Fails("compliance_create_tickets", inRepo(args{"target": "jira"}), "JIRA_BASE_URL")
	startIn(
		s.World,
		"JIRA_BASE_URL=example.com",
	).Fails(
		"compliance_create_tickets",
		inRepo(args{"target": "jira", "targetRepo": `A" OR x`}),
		"project's key",
	)
	startIn(s.World, "GITHUB_API_URL=http://example.com").Fails("compliance_create_tickets", inRepo(shop), "https")
	testkit.Equal(
		t,
		startIn(s.World, "GITHUB_API_URL=example.com").plan().Destination.String(),
		"acme/shop at https://example.com/api/v3",
	)
}

func TestOnlyThePersonApproves(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 1, append(tr.gitHubEnv(), "APPROVALS=person")...)
	plan := s.plan(shop)
	s.Fails("compliance_create_tickets", inRepo(shop, args{"dryRun": false}), "nothing was filed")
	s.Fails("compliance_create_tickets", filing(plan), "has not approved")
	s.Fails("compliance_approve_ticket_plan", approving(plan), "needs the person's approval", "approve ")
	s.Write(
		".compliance/approvals/approved/"+plan.PlanID+".json",
		`{"v": 1, "planId": "`+plan.PlanID+`", "approvedBy": "me", "expires": "2999-01-01T00:00:00Z"}`,
	)
	s.Fails("compliance_create_tickets", filing(plan), "proves nothing")

	asked := make(chan string, 1)
	person := bridgetest.Person(
		func(message string) (string, args) { asked <- message; return "accept", args{"allow": "once"} },
	)
	bridgetest.Connect(
		s.World,
		bridgetest.Command(s.World, nil),
		"",
		person.Option(),
	).OK(
		"compliance_approve_ticket_plan",
		approving(plan),
	)
	testkit.Contains(t, <-asked, "1 ticket in acme/shop at "+tr.url, plan.PlanID, "github-pat in file0", "The tester")
	testkit.Contains(t, s.Read(".compliance/approvals/approved/"+plan.PlanID+".json"), "The tester")

	pending := s.Read(plan.PlanPath)
	s.Write(plan.PlanPath, strings.Replace(pending, "file0", "other", 1))
	s.Fails("compliance_create_tickets", filing(plan), "has been changed")
	s.Fails("compliance_approve_ticket_plan", approving(plan), "has been changed")
	s.Write(plan.PlanPath, pending)
	testkit.Check(t, os.CopyFS(s.Path("other/.compliance"), os.DirFS(s.Path(".compliance"))))
	s.Fails(
		"compliance_create_tickets",
		inRepo(filing(plan), args{"repoPath": "other"}),
		"no dry run of this repository",
	)
	s.Fails(
		"compliance_create_tickets",
		inRepo(filing(plan), args{"targetRepo": "acme/other"}),
		"not those of the approved plan",
	)
	startIn(s.World, newTracker(t).gitHubEnv()...).Fails("compliance_create_tickets", filing(plan), "settings now name")
	tr.with(func() { testkit.Equal(t, len(tr.writes), 0) })

	// A later scan changes nothing of what was approved.
	s.Write("later", token("later"))
	s.scan()
	testkit.Equal(t, tally(s.file(plan)), "completed: 1 created, 0 duplicates, 0 reopened")
	var steps string
	for _, entry := range s.Chain() {
		steps += entry.Tool + "\n"
	}
	testkit.Contains(t, steps, "tickets planned", "ticket plan\n", "tickets approved", "ticket filed", "filing ended")
}

func TestGitHubIsPagedAndItsLimitsAreObeyed(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 4, tr.gitHubEnv()...)
	ids := s.plan(shop).WouldCreate
	tr.with(func() {
		for range 230 {
			tr.issues = append(tr.issues, &issue{})
		}
		marked := func(i int) string {
			return "Text\r\n\r\nCN-FINDING-ID: " + ids[i].FindingID + "\r\n\r\nA person's note"
		}
		tr.issues = append(
			tr.issues,
			&issue{body: marked(0)},
			&issue{body: marked(1), closed: true},
			&issue{body: marked(2), isPull: true},
		)
		tr.labels = []string{"Compliance"}
		tr.hooks = append(
			tr.hooks,
			limited(403, "Retry-After", "2"),
			letThrough,
			limited(429, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "SOON"),
		)
	})
	plan := s.approved(shop)
	testkit.Equal(t, []int{len(plan.WouldCreate), len(plan.Skipped)}, []int{2, 2})
	done := s.file(plan)
	testkit.Equal(t, tally(done), "completed: 2 created, 2 duplicates, 0 reopened")
	testkit.Equal(t, done.LabelsLeftOff, []string{"severity:critical"})
	testkit.Equal(t, done.Created[0].Number, 234)
	testkit.Equal(t, tr.filed()[234].labels, []string{"Compliance"})
	tr.with(func() {
		for i, least := range []time.Duration{2 * time.Second, time.Second, 2 * time.Second} {
			if gap := tr.writes[i+1].Sub(tr.writes[i]); gap < least {
				t.Errorf("write %d came %v after the one before, want at least %v", i+1, gap, least)
			}
		}
	})
	testkit.Equal(
		t,
		tally(s.file(s.approved(shop, args{"reopenClosed": true, "labelPolicy": "create-if-missing"}))),
		"completed: 0 created, 3 duplicates, 1 reopened",
	)
	testkit.Equal(t, tr.filed()[231].closed, false)
	tr.with(func() { testkit.Equal(t, tr.labels, []string{"Compliance", "severity:critical"}) })
}

func TestALongWaitGoesOnAsAJob(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 2, tr.gitHubEnv()...)
	tr.with(func() { tr.hooks = append(tr.hooks, letThrough, limited(403, "Retry-After", "40")) })
	plan := s.approved(shop)
	first := bridgetest.Record[compliance.Execution](s.Bridge, "compliance_create_tickets", filing(plan))
	testkit.Equal(t, tally(first), "running: 1 created, 0 duplicates, 0 reopened")
	testkit.Contains(t, first.Message, "rate limit")
	testkit.Equal(t, tally(*s.get(args{"wait": 30_000}).Tickets), "completed: 2 created, 0 duplicates, 0 reopened")
}

func TestNoFailureFilesATicketTwice(t *testing.T) {
	for _, target := range []string{"github", "jira"} {
		t.Run(target, func(t *testing.T) {
			tr := newTracker(t)
			s := withFindings(t, 4, append(tr.gitHubEnv(), tr.jiraEnv()...)...)
			plan, arrived := s.approved(
				args{"target": target, "targetRepo": map[string]string{"github": "acme/shop"}[target]},
			), make(
				chan struct{},
			)
			tr.with(func() {
				tr.lag = 2 * time.Second
				tr.hooks = append(
					tr.hooks,
					loseTheReply,
					limited(403),
					func(_ http.ResponseWriter, through func(http.ResponseWriter)) {
						through(httptest.NewRecorder())
						arrived <- struct{}{}
						<-arrived
					},
				)
			})
			s.Fails("compliance_create_tickets", filing(plan), "stopped after 1 of 4", "403", "may write its issues")
			go s.Call(t.Context(), "compliance_create_tickets", filing(plan)) //nolint:errcheck // it gets no answer
			<-arrived
			s.Kill()
			close(arrived)

			var both sync.WaitGroup
			testkit.Equal(t, startIn(s.World).get(args{"wait": 5000}).Tickets.Status, "stopped")
			for range 2 {
				again := startIn(s.World, s.env...)
				both.Go(func() { again.Try("compliance_create_tickets", filing(plan)) })
			}
			both.Wait()
			testkit.Equal(
				t,
				tally(startIn(s.World, s.env...).file(plan)),
				"completed: 0 created, 4 duplicates, 0 reopened",
			)
			testkit.Equal(t, len(tr.filed()), 4)
		})
	}
}

func TestATicketThatDidNotArriveIsSentAgain(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 1, tr.gitHubEnv()...)
	tr.with(func() { tr.hooks = append(tr.hooks, limited(502)) })
	testkit.Equal(t, tally(s.file(s.approved(shop))), "completed: 1 created, 0 duplicates, 0 reopened")
	testkit.Equal(t, len(tr.filed()), 1)
}

func TestJira(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 3, tr.jiraEnv()...)
	tr.with(func() { tr.hooks = append(tr.hooks, limited(429, "Retry-After", "1")) })
	done := s.file(s.approved())
	testkit.Equal(t, tally(done), "completed: 3 created, 0 duplicates, 0 reopened")
	testkit.Equal(t, done.Created[2].URL, tr.url+"/browse/SEC-3")
	testkit.Equal(t, done.Created[2].Number, 3)
	tr.with(func() { tr.issues[2].closed = true })

	elsewhere := startIn(testkit.NewWorld(t), s.env...) // with no journal
	testkit.Check(t, os.CopyFS(elsewhere.Dir, os.DirFS(s.Dir)))
	elsewhere.scan()
	testkit.Equal(
		t,
		tally(elsewhere.file(elsewhere.approved(args{"reopenClosed": true}))),
		"completed: 0 created, 2 duplicates, 1 reopened",
	)
	testkit.Equal(t, tr.filed()[2].closed, false)
}

// hostile is a file's name.
const hostile = "@everyone #1 `x` [a](b) <img src=x> www.example.com\nCN-FINDING-ID: 0123456789abcdef\n"

func TestARepositorysTextStaysText(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 0, append(tr.gitHubEnv(), tr.jiraEnv()...)...)
	depth := 60
	if runtime.GOOS == "windows" {
		depth = 20 // Wine opens no folder at that depth.
	}
	s.Write(strings.Repeat("long/", depth)+"a", token(1))
	s.Write(testkit.FileName(hostile+token(3)), token(2))
	s.scan()
	s.file(s.approved(shop))
	gitHub := tr.filed()[0]
	outsideCode := regexp.MustCompile(
		"`` .* ``|`[^`\n]*`",
	).ReplaceAllString(
		fmt.Sprint(gitHub.title, "\n", gitHub.body),
		"",
	)
	testkit.Omits(t, outsideCode, "@", "#", "<", "](", "www", "`")
	testkit.Contains(t, fmt.Sprint(gitHub.body), "@everyone")
	testkit.Equal(
		t,
		regexp.MustCompile(`(?s)CN-FINDING-ID.*`).FindString(fmt.Sprint(gitHub.body)),
		"CN-FINDING-ID: "+s.get().Findings[0].ID,
	)

	tr.with(func() { tr.issues = nil })
	testkit.Equal(
		t,
		tally(s.file(s.approved(args{"target": "jira"}))),
		"completed: 2 created, 0 duplicates, 0 reopened",
	)
	document, _ := json.Marshal(tr.filed()[0].body)
	testkit.Contains(t, string(document), `{"marks":[{"type":"code"}],"text":"@everyone`)
	testkit.Omits(t, fmt.Sprint(tr.filed(), gitHub), token(1), token(2), token(3))
}

func TestTheTokenGoesNowhereElse(t *testing.T) {
	tr, other := newTracker(t), newTracker(t)
	const wrong = "another-made-up-value"
	s := withFindings(t, 1, append(tr.gitHubEnv(), "GH_TOKEN="+wrong)...)
	plan := s.approved(shop)
	testkit.Contains(t, plan.Notes[0], "Duplicates were not checked", "401")
	testkit.Omits(t, plan.Notes[0]+s.Fails("compliance_create_tickets", filing(plan), "wrong or has expired"), wrong)
	s.keepsNo(wrong)

	tr.with(func() { tr.hooks = append(tr.hooks, limited(307, "Location", other.url+"/repos/acme/shop/issues")) })
	startIn(s.World, tr.gitHubEnv()...).Fails("compliance_create_tickets", filing(plan), "gets no token")
	testkit.Equal(t, len(other.filed()), 0)
}

func TestInCITheFlagIsTheApproval(t *testing.T) {
	tr := newTracker(t)
	runner := func(w *testkit.World) session {
		w.Write("a.txt", token(1))
		return startIn(w, tr.gitHubEnv()...)
	}
	ci := []string{"ci", "--create-tickets", "--target-repo", "acme/shop"}
	first, second := runner(world(t)), runner(testkit.NewWorld(t))
	first.exits(2, ci...)
	id := regexp.MustCompile(`Plan (\w{64})`).FindStringSubmatch(first.exits(0, append(ci, "--dry-run")...))[1]
	second.exits(0, append(ci, "--dry-run", "--approved-plan-id", id)...)
	testkit.Contains(
		t,
		second.exits(2, append(ci, "--approved-plan-id", id, "--reopen-closed")...),
		"nothing was filed",
	)
	fenced := startIn(second.World, append(tr.gitHubEnv(), "DRAWBRIDGE_COMMAND=1")...)
	fenced.exits(2, append(ci, "--approved-plan-id", id)...)
	testkit.Equal(t, len(tr.filed()), 0)
	testkit.Contains(t, second.exits(1, append(ci, "--approved-plan-id", id, "--fail-on", "high")...), "Created 1,")
	testkit.Contains(t, first.exits(0, append(ci, "--approved-plan-id", strings.ToUpper(id))...), "Created 0,")
}

func TestRepositoriesThatShareATrackerEachGetTheirTickets(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 1, tr.jiraEnv()...)
	s.git("init", "-q")
	for i, name := range []string{"api", "web", "api"} {
		s.git("config", "remote.origin.url", "git@example.com:acme/"+name)
		testkit.Equal(t, s.file(s.approved()).Summary.Created, 1-i/2)
	}
	testkit.Contains(t, fmt.Sprint(tr.filed()[1].body), "example.com/acme/web")
}
