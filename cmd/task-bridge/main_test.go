package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestMain(m *testing.M) { bridgetest.Main(m, main) }

type args = bridgetest.Args

type session struct{ *bridgetest.Bridge }

func start(t *testing.T) session {
	t.Helper()
	t.Parallel()
	return session{bridgetest.New(t)}
}

func (s session) create(title string, fields args) int64 {
	s.T.Helper()
	if fields == nil {
		fields = args{}
	}
	fields["title"] = title
	return bridgetest.Record[tasks.Task](s.Bridge, "create_task", fields).ID
}

func (s session) update(id any, fields args) tasks.Changed {
	s.T.Helper()
	fields["id"] = id
	return bridgetest.Record[tasks.Changed](s.Bridge, "update_task", fields)
}

func (s session) get(id any) tasks.Detail {
	s.T.Helper()
	return bridgetest.Record[tasks.Detail](s.Bridge, "get_task", args{"id": id})
}

// titles follows every page.
func (s session) titles(filter args) (titles []string) {
	s.T.Helper()
	for filter["offset"] = 0; ; {
		page := bridgetest.Record[tasks.Listing](s.Bridge, "list_tasks", filter)
		for _, t := range page.Tasks {
			titles = append(titles, t.Title)
		}
		filter["offset"] = page.NextOffset
		if page.NextOffset == 0 {
			testkit.Equal(s.T, len(titles), page.Total)
			return titles
		}
	}
}

func TestReference(t *testing.T) { start(t).CheckReference("task") }

func TestATaskWaitsUntilWhatItNeedsIsDone(t *testing.T) {
	s := start(t)
	b := s.create("B", args{"project": "work"})
	a := s.create("A", args{"project": "Work", "dependsOn": []any{b}, "priority": "high"})
	home := s.create("Dishes", args{"project": "home"})
	before := s.get(home)
	testkit.Equal(t, s.titles(args{"ready": true, "project": "work"}), []string{"B"})
	testkit.Equal(t, s.get(a).BlockedBy, []tasks.Brief{{ID: b, Title: "B", Status: "pending"}})
	s.Fails("update_task", args{"id": b, "dependsOn": []any{home, a}}, "cycle", "1 → 2 → 1")
	s.Fails("update_task", args{"id": b, "dependsOn": []any{b}}, "1 → 1")
	testkit.Equal(t, s.update(fmt.Sprint(b), args{"status": "failed"}).Unblocked, nil)
	testkit.Equal(t, s.update("#1", args{"status": "Done"}).Unblocked[0].ID, a)
	testkit.Equal(t, s.titles(args{"ready": true}), []string{"A", "Dishes"})
	s.update(a, args{"dependsOn": []any{}})
	testkit.Equal(t, s.get(a).DependsOn, nil)
	testkit.Equal(t, s.get(home), before)
	s.Fails("update_task", args{"id": 99, "status": "completed"}, "no task 99")
	s.Fails("create_task", args{"title": "C", "dependsOn": []any{99}}, "no task 99")
	testkit.Equal(t, len(s.titles(args{})), 3)
}

func TestFieldsAreCheckedAndOrderTheList(t *testing.T) {
	s := start(t)
	s.create("Later", args{"due": "2999/1/5", "labels": []string{"Bug", " bug", "ui"}})
	s.create("Whenever", args{"priority": 3, "assignee": "builder"})
	s.create("Overdue", args{"due": "2001-02-03 09:30"})
	s.create("Fire", args{"priority": "P0", "description": "The deployments in src/api-v2 are failing"})
	testkit.Equal(t, s.titles(args{"limit": 3}), []string{"Fire", "Overdue", "Later", "Whenever"})
	testkit.Equal(
		t,
		[]any{s.get(1).Due, s.get(1).Labels, s.get(1).Overdue, s.get(3).Overdue},
		[]any{"2999-01-05", []string{"Bug", "ui"}, false, true},
	)
	s.update(2, args{"note": "Waiting for the deploy keys"})
	for want, filter := range map[string]args{
		"Later":    {"label": "BUG"},
		"Whenever": {"assignee": "Builder", "query": "deploy"},
		"Fire":     {"query": `failed "deploy" src/api-v2 (`},
		"":         {"status": "in progress"},
	} {
		testkit.Equal(t, strings.Join(s.titles(filter), ""), want)
	}
	s.update(4, args{"project": "Live Site", "status": "failed"})
	testkit.Equal(t, s.titles(args{"query": "failing deploy", "status": "pending"}), []string{"Whenever"})
	testkit.Equal(t, s.titles(args{"query": "deploy", "project": "live site"}), []string{"Fire"})
	for words, fields := range map[string]args{
		"year first":    {"due": "01/02/2027"},
		"priority must": {"priority": "soon"},
		"needs a title": {"title": " "},
		"status must":   {"status": "x"},
	} {
		fields["id"] = 1
		s.Fails("update_task", fields, words)
	}
	for _, entry := range s.Chain() {
		testkit.Omits(t, string(entry.Data), "Whenever", "deploy")
	}
}

func TestProgressRollsUpAndHistorySaysWhoChangedWhat(t *testing.T) {
	s := start(t)
	top := s.create("Release", args{"project": "app", "description": "first words"})
	build, docs := s.create("Build", args{"parent": top}), s.create("Docs", args{"parent": top})
	deep := s.create("Sign", args{"parent": build})
	s.update(deep, args{"progress": 50})
	testkit.Equal(t, s.get(top).Progress, 25)
	s.update(docs, args{"status": "completed"})
	testkit.Equal(t, s.get(top).Progress, 75)
	s.update(build, args{"status": "cancelled"})
	testkit.Equal(t, []any{s.get(top).Progress, s.get(deep).Project}, []any{100, "app"})
	s.Fails("update_task", args{"id": top, "parent": deep}, "1 → 4 → 2 → 1")
	s.update(top, args{"description": "second words", "priority": "low", "note": "Slipped"})
	last := s.get(top).History[1]
	testkit.Equal(
		t,
		[]string{last.Client, last.Change, last.Note},
		[]string{s.Signed("drawbridge"), `priority: medium → low; description was: first words`, "Slipped"},
	)

	for range 5 {
		s.update(top, args{"note": strings.Repeat("long ", 3900)})
	}
	events := 0
	for offset := 0; events == 0 || offset > 0; {
		page := bridgetest.Record[tasks.Detail](s.Bridge, "get_task", args{"id": top, "offset": offset})
		events, offset = events+len(page.History), page.NextOffset
	}
	testkit.Equal(t, events, 7)
}

func TestNoTwoClientsClaimOneTask(t *testing.T) {
	s := start(t)
	for i := range 40 {
		s.create(fmt.Sprint(i), nil)
	}
	s.create("Reserved", args{"assignee": "reviewer", "priority": "critical"})
	var mu sync.Mutex
	var claimed []int64
	var all sync.WaitGroup
	for i := range 4 {
		b := bridgetest.Start(s.World)
		all.Go(func() {
			for {
				claim := bridgetest.Record[tasks.Claim](b, "claim_task", args{"assignee": fmt.Sprint("agent", i)})
				if claim.Task == nil {
					return
				}
				mu.Lock()
				claimed = append(claimed, claim.Task.ID)
				mu.Unlock()
			}
		})
	}
	all.Wait()
	slices.Sort(claimed)
	testkit.Equal(t, []int{len(claimed), len(slices.Compact(claimed))}, []int{40, 40})
	testkit.Contains(t, s.OK("list_tasks", args{"status": "in_progress", "limit": 1}), `"idle":"`, `"total":40`)
	testkit.Contains(t, s.OK("claim_task", args{"assignee": "late", "id": 1}), "not free", "agent")
	s.update(1, args{"status": "pending"})
	testkit.Contains(t, s.OK("claim_task", args{"assignee": "late"}), `"id":1,`)
	testkit.Contains(t, s.OK("claim_task", args{"assignee": "reviewer"}), "Reserved")
}

func TestEveryAcknowledgedTaskIsThereOnce(t *testing.T) {
	s := start(t)
	acknowledged := bridgetest.WriteWhileOneIsKilled(
		s.World,
		"create_task",
		func(name string) args { return args{"title": name} },
	)
	titles := s.titles(args{})
	slices.Sort(titles)
	testkit.Equal(t, len(slices.Compact(slices.Clone(titles))), len(titles))
	for _, title := range acknowledged {
		testkit.Equal(t, s.titles(args{"query": title})[0], title)
	}
}

func TestABadStoreIsLeftAlone(t *testing.T) {
	bridgetest.CheckBadStores(t, "tasks.db", "create_task", args{"title": "A"})
}

func TestATaskFollowsItsJob(t *testing.T) {
	s := start(t)
	record, output := jobs.Record{
		State: jobs.Running,
		Dir:   s.Dir,
		View:  &policy.View{Folders: []string{s.Dir}},
	}, &jobs.Output{}
	hold, err := jobs.StoreIn(s.State()).Create(record, output)
	testkit.Check(t, err)
	output.Append([]byte("\x1b[32mcompiling\x1b[0m\n"))
	id := s.create("Build", nil)
	s.Fails("update_task", args{"id": id, "jobId": 9}, "no job")
	s.update(id, args{"jobId": hold.ID})
	testkit.Equal(t, *s.get(id).Job, tasks.Job{ID: 1, State: "running", LastOutput: "compiling\n"})
	output.Close()
	record.State, record.ExitCode, record.Bytes = jobs.Exited, new(2), output.Size()
	testkit.Check(t, hold.Finish(record))
	for range 2 {
		history := s.get(id).History
		testkit.Equal(t, []any{len(history), history[2].Change}, []any{3, "job 1 ended: exited, exit 2"})
	}
	testkit.Omits(t, bridgetest.Start(s.World, "ALLOWED_PATHS="+s.Outside).OK("get_task", args{"id": id}), "compiling")
}

func TestTheTerminalShowsExportsImportsAndRestores(t *testing.T) {
	s := start(t)
	plan := s.create("Plan 語 \x1b[2J", args{"labels": []string{"a"}, "due": "2999-01-01", "description": "two\nlines"})
	s.create("Part", args{"parent": plan})
	s.update(plan, args{"dependsOn": []any{s.create("First", nil)}, "note": "why"})
	s.OK("claim_task", args{"assignee": "agent", "id": 2})
	board := s.Verb("board")
	testkit.Contains(t, board, "READY (1)", "BLOCKED (1)", "IN PROGRESS (1)", "3 First", "1 Plan 語 ?[2J")

	exported := s.Verb("export")
	other := session{bridgetest.New(t)}
	file := other.Write("tasks.jsonl", "\uFEFF"+strings.ReplaceAll(exported, "\n", "\r\n\r\n"))
	other.Verb("import", file)
	testkit.Contains(t, other.Verb("import", file), "Added 0", "3 were already there")
	testkit.Equal(t, other.Verb("export"), exported)

	s.update(2, args{"title": "Renamed"})
	testkit.Contains(t, s.Verb("import", file), "Added 0")

	third := session{bridgetest.New(t)}
	third.create("Mine", nil)
	testkit.Contains(t, third.Verb("import", file), "Added 3 tasks, 1 of them under new ids")
	testkit.Equal(
		t,
		[]any{third.get(1).Title, third.get(2).Parent, third.get(4).DependsOn},
		[]any{"Mine", int64(4), []int64{3}},
	)
	for content, words := range map[string]string{
		"{\"title\":\"ok\"}\n\n{\"title\":\"\"}\n": "line 3: a task needs a title",
		`{"id":50,"title":"a","dependsOn":[50]}`:   "cycle",
		`{"v":2,"title":"a"}`:                      "upgrade",
	} {
		output, _ := bridgetest.Verb(third.World, "import", third.Write("bad", content))
		testkit.Contains(t, output, "nothing was imported", words)
	}
	testkit.Equal(t, len(third.titles(args{})), 4)

	testkit.Contains(t, s.OK("delete_task", args{"id": 3}), `"unblocked":[{"id":1`)
	testkit.Contains(t, s.OK("delete_task", args{"id": plan}), `"keptSubtasks":[{"id":2`)
	s.Fails("get_task", args{"id": plan}, "task restore 1")
	testkit.Equal(t, s.create("New", nil), 4)
	testkit.Contains(t, s.Verb("restore"), "3 First")
	s.Verb("restore", "1")
	s.Verb("restore", "3")
	testkit.Equal(
		t,
		[]any{s.get(plan).Description, s.get(plan).DependsOn, s.get(2).Parent},
		[]any{"two\nlines", []int64{3}, plan},
	)
}

func TestTheSuitePassesOnPostgreSQL(t *testing.T) { testkit.RunSuiteOnPostgres(t) }
