package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

func TestMain(m *testing.M) { bridgetest.Main(m, main) }

type args = bridgetest.Args

type session struct{ *bridgetest.Bridge }

func start(t *testing.T) session {
	t.Helper()
	t.Parallel()
	return session{bridgetest.New(t)}
}

func entities(name, kind string, observations ...string) args {
	return args{
		"entities": []memory.Entity{{Name: name, Type: kind, Observations: append([]string{}, observations...)}},
	}
}

func relation(from, kind, to string) args {
	return args{"relations": []memory.Relation{{From: from, To: to, Type: kind}}}
}

func (s session) save(name string, observations ...string) {
	s.T.Helper()
	s.OK("create_entities", entities(name, "note", observations...))
}

func (s session) graph(tool string, a args) memory.Graph {
	s.T.Helper()
	return bridgetest.Record[memory.Graph](s.Bridge, tool, a)
}

func (s session) search(query string) []memory.Entity {
	s.T.Helper()
	return s.graph("search_nodes", args{"query": query}).Entities
}

func (s session) open(name string) []string {
	s.T.Helper()
	return s.graph("open_nodes", args{"names": []string{name}}).Entities[0].Observations
}

func TestReference(t *testing.T) { start(t).CheckReference("memory") }

func TestTheSameCallsGiveTheOfficialServersResults(t *testing.T) {
	program := testkit.Program(t, "mcp-server-memory", "@modelcontextprotocol/server-memory")
	s := start(t)
	cmd, file := exec.Command(program), s.Path("memory.jsonl")
	cmd.Env = append(s.Env(), "MEMORY_FILE_PATH="+file)
	official := bridgetest.Connect(s.World, cmd, "")
	names := func(b *bridgetest.Bridge) (names []string) {
		tools, err := b.Tools(t.Context())
		testkit.Check(t, err)
		for _, tool := range tools {
			names = append(
				names,
				tool.Name+" "+strings.Join(
					slices.DeleteFunc(
						client.Arguments(tool),
						func(name string) bool { return strings.HasSuffix(name, "?") },
					),
					" ",
				),
			)
		}
		return slices.Sorted(slices.Values(names))
	}
	testkit.Equal(t, names(s.Bridge), names(official))

	for _, call := range []struct {
		tool string
		args args
	}{
		{"read_graph", args{}},
		{"create_entities", entities("Mill", "building", "Grinds rye", "Has <two> wheels 🙂")},
		{"create_entities", entities("River", "place")},
		{"create_entities", entities("Mill", "building", "Grinds rye")},
		{"create_entities", entities("Barn", "building", "Stores hay")},
		{"create_relations", relation("Mill", "stands_on", "River")},
		{"create_relations", relation("Mill", "stands_on", "River")},
		{"create_relations", relation("Nowhere", "sees", "Barn")},
		{"create_relations", relation("River", "floods", "Mill")},
		{"add_observations", args{"observations": []args{
			{"entityName": "Mill", "contents": []string{"Grinds rye", "Was rebuilt"}},
		}}},
		{"add_observations", args{"observations": []args{{"entityName": "Absent", "contents": []string{"x"}}}}},
		{"read_graph", args{}},
		{"open_nodes", args{"names": []string{"River", "Mill"}}},
		{"open_nodes", args{"names": []string{"Absent"}}},
		{"search_nodes", args{"query": "hay"}}, {"search_nodes", args{"query": "zzz"}},
		{"delete_observations", args{"deletions": []args{
			{"entityName": "Mill", "observations": []string{"Was rebuilt"}},
		}}},
		{"delete_relations", relation("River", "floods", "Mill")},
		{"delete_entities", args{"entityNames": []string{"Barn"}}},
		{"read_graph", args{}},
	} {
		var ours, theirs map[string]any
		got, want := s.Try(call.tool, call.args), official.Try(call.tool, call.args)
		testkit.Equal(t, got.IsError, want.IsError)
		if !want.IsError {
			testkit.Check(t, got.Record(&ours))
			testkit.Check(t, want.Record(&theirs))
			if call.tool == "search_nodes" {
				delete(ours, "note") // It advises on a miss and on the model, which meaning_test.go checks.
			}
			testkit.Equal(t, ours, theirs)
		}
	}

	// Its file imports, and ours is the same but for the last newline.
	switched := session{bridgetest.New(t)}
	switched.Verb("import", file)
	testkit.Equal(t, switched.Verb("export"), s.Read(file)+"\n")
	switched.Verb("export", "--history", file)
	testkit.Equal(t, session{official}.open("Mill"), s.open("Mill"))
}

func TestQuestionsFindTheirAnswers(t *testing.T) {
	s := start(t)
	for name, observations := range map[string][]string{
		"Baker":       {"Bought a red bicycle in Zürich", "Is allergic to peanuts", "Drinks tea"},
		"Harbour Ltd": {"Repairs ships"},
		"Gateway":     {"Runs on Kubernetes, see src/api-v2", "Is written in TypeScript and C++"},
		"旅行":          {"来月は東京大学を訪問する予定です"},
		"Choir":       {"Meets on Sundays 🎵"},
	} {
		s.save(name, observations...)
	}
	s.OK("create_relations", relation("Baker", "works_at", "Harbour Ltd"))
	// The answers must be the same from the pending documents and from the postings.
	for range 2 {
		for question, want := range map[string]string{
			"What did the baker buy?":   "Bought a red bicycle in Zürich",
			"any allergies to a peanut": "Is allergic to peanuts",
			"ZURICH":                    "Bought a red bicycle in Zürich",
			"kuber":                     "Runs on Kubernetes, see src/api-v2",
			"bicylce":                   "Bought a red bicycle in Zürich",
			"src/api-v2":                "Runs on Kubernetes, see src/api-v2",
			`"script* (NEAR -`:          "Is written in TypeScript and C++",
			"c++":                       "Is written in TypeScript and C++",
			"東京":                        "来月は東京大学を訪問する予定です",
			"When did they meet?":       "Meets on Sundays 🎵", "🎵": "Meets on Sundays 🎵",
		} {
			if found := s.search(question); len(found) == 0 || !slices.Equal(found[0].Observations, []string{want}) {
				t.Errorf("%s gave %q", question, found)
			}
		}
		found := s.graph("search_nodes", args{"query": "Where does Baker work?", "limit": 2})
		ends := slices.Sorted(
			slices.Values([]string{found.Entities[0].Name, found.Entities[1].Name}),
		) // they tie, and were saved in any order
		testkit.Equal(t, append(ends, found.Relations[0].Type), []string{"Baker", "Harbour Ltd", "works_at"})
		testkit.Equal(t, s.search("peanuts")[1].Name, "Harbour Ltd")
		testkit.Equal(t, len(s.search("baker")[0].Observations), 3)
		testkit.Equal(t, len(s.search(`?!" AND OR *`)) <= 1, true)
		for i := range 40 {
			s.save(fmt.Sprint("filler ", i), "nothing of note")
		}
	}
}

func TestSavingAgainMergesConfirmsOrSupersedes(t *testing.T) {
	s := start(t)
	s.save("Plan", "Meet in the north hall")
	testkit.Contains(
		t,
		s.OK("create_entities", entities("Plan", "idea", "Meet in the south hall")),
		`keeps its type \"note\", not \"idea\"`,
	)
	testkit.Equal(t, s.search("hall")[0].Observations, []string{"Meet in the south hall", "Meet in the north hall"})
	s.save("Plan", "Meet in the north hall")
	testkit.Equal(t, s.search("hall")[0].Observations[0], "Meet in the north hall")

	supersede := func(old string) args {
		return args{
			"observations": []args{
				{
					"entityName": "plan",
					"contents":   []string{"Meet outdoors", "Bring boots"},
					"supersedes": []string{old},
				},
			},
		}
	}
	s.Fails("add_observations", supersede("north hall"), "nothing was saved", "exactly")
	testkit.Equal(t, len(s.open("Plan")), 2)
	s.OK("add_observations", supersede("Meet in the north hall"))
	testkit.Equal(t, len(s.search("north")), 0)
	testkit.Equal(t, s.open("Plan"), []string{"Meet in the south hall", "Meet outdoors", "Bring boots"})
	first := s.graph("open_nodes", args{"names": []string{"Plan"}, "history": true}).History[0]
	testkit.Equal(
		t,
		[]any{first.Text, first.Client, first.Confirmations, *first.SupersededBy, first.Saved.IsZero()},
		[]any{"Meet in the north hall", s.Signed("drawbridge"), 1, "Meet outdoors", false},
	)

	copied, exported := session{bridgetest.New(t)}, s.Verb("export", "--history")
	for range 2 {
		copied.Verb("import", s.Write("copy", exported))
		testkit.Equal(t, copied.Verb("export", "--history"), exported)
	}
	for _, entry := range s.Chain() {
		testkit.Omits(t, string(entry.Data), "Plan", "hall")
	}
}

func TestDeletionsAreRestoredAndForgettingLeavesNoTrace(t *testing.T) {
	s := start(t)
	s.save("Vault", "The word is xylophone", "Opens at nine")
	s.OK("create_relations", relation("Bank", "has", "vault"))
	for i := range 40 {
		s.save(fmt.Sprint("filler ", i))
	}
	s.OK(
		"delete_observations",
		args{"deletions": []args{{"entityName": "Vault", "observations": []string{"The word is xylophone"}}}},
	)
	testkit.Contains(t, s.OK("delete_entities", args{"entityNames": []string{"VAULT", "Safe"}}), "not there", "Safe")
	testkit.Equal(t, len(s.search("vault xylophone")), 0)
	s.save("Vault", "Opens at nine", "Is new")
	testkit.Contains(t, s.Verb("restore"), "Vault; Bank has Vault", "Vault: The word is xylophone")
	s.Verb("restore", "Vault")
	s.Verb("restore", "1")
	testkit.Equal(t, s.open("Vault"), []string{"The word is xylophone", "Opens at nine", "Is new"})
	testkit.Equal(t, len(s.graph("search_nodes", args{"query": "xylophone"}).Relations), 1)

	files := func() string { return strings.ToLower(s.Stored()) }
	testkit.Contains(t, files(), "xylophon")
	s.Verb("forget", "--containing", "XYLOPHONE")
	testkit.Omits(t, files(), "xylophon")
	testkit.Equal(t, len(s.open("Vault")), 2)
	s.Verb("forget", "vault")
	testkit.Omits(t, files(), "vault")
	testkit.Equal(t, len(s.search("filler")), 10)
}

func TestALargeGraphComesWholeInPages(t *testing.T) {
	s := start(t)
	var many []memory.Entity
	var facts []string
	for i := range 1500 {
		many = append(
			many,
			memory.Entity{Name: fmt.Sprint("thing ", i), Type: "note", Observations: []string{"one of many"}},
		)
		facts = append(facts, fmt.Sprint("a fact that is long enough to fill a reply, number ", i))
	}
	testkit.Contains(t, s.OK("create_entities", args{"entities": many}), "All were saved")
	s.save("Hub", facts...)
	count := func(tool string, a args, each func(memory.Entity) int) (total int) {
		for a["offset"] = 0; ; {
			page := s.graph(tool, a)
			for _, e := range page.Entities {
				total += each(e)
			}
			a["offset"] = page.NextOffset
			if page.NextOffset == 0 {
				return total
			}
		}
	}
	one := func(memory.Entity) int { return 1 }
	testkit.Equal(t, count("read_graph", args{}, one), 1501)
	testkit.Equal(t, count("search_nodes", args{"query": "thing", "limit": 400}, one), 1500)
	testkit.Equal(
		t,
		count("open_nodes", args{"names": []string{"Hub"}}, func(e memory.Entity) int { return len(e.Observations) }),
		1500,
	)
	s.Fails("create_entities", entities("Big", "note", strings.Repeat(`"`, 30_000)), "split it")
}

func TestEveryAcknowledgedSaveIsThereOnce(t *testing.T) {
	s := start(t)
	acknowledged := bridgetest.WriteWhileOneIsKilled(
		s.World,
		"create_entities",
		func(name string) args { return entities("Shared", "note", name) },
	)
	saved := slices.Sorted(slices.Values(s.open("Shared")))
	testkit.Equal(t, len(slices.Compact(slices.Clone(saved))), len(saved))
	for _, observation := range acknowledged {
		testkit.Equal(t, s.search(observation)[0].Observations[0], observation)
	}
}

func TestABadStoreIsLeftAlone(t *testing.T) {
	bridgetest.CheckBadStores(t, "memory.db", "create_entities", entities("A", "note", "b"))
}

func TestTheStoreIsFoundFromAnyFolder(t *testing.T) {
	testkit.OnlyOnSQLite(t)
	w := testkit.NewWorld(t)
	session{bridgetest.Start(w, "DRAWBRIDGE_HOME=~/notes/mem")}.save("Kept", "here")
	cmd := bridgetest.Command(w, nil, "DRAWBRIDGE_HOME=~/notes/mem")
	cmd.Dir = w.Dir
	testkit.Equal(t, session{bridgetest.Connect(w, cmd, "")}.open("Kept"), []string{"here"})
	w.Read(w.Home + "/notes/mem/memory.db")
	w.Lacks(w.Outside + "/~")
}

func TestImportTakesAFileAsItIsSavedOrNamesTheLine(t *testing.T) {
	s := start(t)
	const good = `{"type":"entity","name":"Café","entityType":"place","observations":["Opens early"]}`
	output, _ := bridgetest.Verb(s.World, "import", s.Write("bad", good+"\n\n{\"type\":\"entity\",\n"))
	testkit.Contains(t, output, "nothing was imported", "line 3")
	testkit.Contains(t, s.Verb("import", s.Write("good", "\uFEFF\r\n"+good+"\r\n\r\n")), "1 entities, 1 observations")
	testkit.Equal(t, s.search("cafe")[0].Name, "Café")
}

func TestTheSuitePassesOnPostgreSQL(t *testing.T) { testkit.RunSuiteOnPostgres(t) }
