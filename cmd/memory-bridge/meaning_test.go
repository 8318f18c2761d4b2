package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

func startWithModel(t *testing.T) session {
	t.Helper()
	t.Parallel()
	return session{bridgetest.New(t, "MODEL_PATH="+testkit.ModelFolder(t))}
}

func (s session) note(query string) string {
	s.T.Helper()
	return s.graph("search_nodes", args{"query": query}).Note
}

// vectors returns those that are in the store.
func (s session) vectors() (all []string) {
	s.T.Helper()
	db, err := sql.Open("sqlite", filepath.Join(s.State(), "memory.db")+"?_pragma=busy_timeout(10000)")
	testkit.Check(s.T, err)
	defer db.Close()
	rows, err := db.QueryContext(s.T.Context(), "SELECT vector FROM index_vectors")
	testkit.Check(s.T, err)
	defer rows.Close()
	for rows.Next() {
		var vector string
		testkit.Check(s.T, rows.Scan(&vector))
		all = append(all, vector)
	}
	testkit.Check(s.T, rows.Err())
	return all
}

func TestAQuestionInOtherWordsFindsWhatWasJustSaved(t *testing.T) {
	s := startWithModel(t)
	testkit.Equal(t, s.note("who is my boss?"), "Nothing has been saved yet.")
	s.save("Me", "I drive a blue Skoda", "Priya is my manager", "I am allergic to peanuts", "Ticket QX-7731 is open")
	for question, want := range map[string]string{
		"who is my boss?":    "Priya is my manager",
		"what car do I own?": "I drive a blue Skoda",
		"QX-7731":            "Ticket QX-7731 is open",
	} {
		testkit.Equal(t, s.search(question)[0].Observations[0], want)
	}
	testkit.Contains(t, s.note("photosynthesis in algae"), "Nothing matches. Try")

	s.OK("add_observations", args{"observations": []args{
		{
			"entityName": "Me",
			"contents":   []string{"Tomas is my supervisor"},
			"supersedes": []string{"Priya is my manager"},
		},
	}})
	found := s.OK("search_nodes", args{"query": "who is my boss?"})
	testkit.Contains(t, found, "Tomas")
	testkit.Omits(t, found, "Priya")
	s.OK("delete_entities", args{"entityNames": []string{"Me"}})
	testkit.Equal(t, len(s.search("who is my boss?")), 0)
}

func TestAStoreIsIndexedInTheBackgroundAndForgetErasesItsVectors(t *testing.T) {
	testkit.OnlyOnSQLite(t)
	folder := testkit.ModelFolder(t)
	s := start(t)
	s.save("Vault", "The code is 4417")
	testkit.Equal(t, len(s.vectors()), 0)
	bridgetest.Start(s.World, "MODEL_PATH="+folder)
	testkit.Eventually(t, "both have a vector", func() bool { return len(s.vectors()) == 2 })

	erased := s.vectors()
	s.Verb("forget", "Vault")
	testkit.Equal(t, len(s.vectors()), 0)
	files, _ := filepath.Glob(filepath.Join(s.State(), "memory.db*"))
	for _, file := range files {
		for _, vector := range erased {
			testkit.Equal(t, strings.Contains(s.Read(file), vector[:64]), false)
		}
	}
}

func TestWithoutASoundModelWordsAnswerAndSaySoOnce(t *testing.T) {
	folder := testkit.ModelFolder(t)
	s := start(t)
	s.save("Me", "Priya is my manager")
	saysOnce := func(problem string) {
		first := s.graph("search_nodes", args{"query": "manager"})
		testkit.Equal(t, len(first.Entities), 1)
		testkit.Contains(t, first.Note, problem, "drawbridge model get")
		testkit.Equal(t, s.note("manager"), "")
	}
	saysOnce("not installed")
	testkit.Contains(t, s.note("who is my boss?"), "Nothing matches. Try")

	own := filepath.Join(s.State(), "model")
	s.Write(own+"/vocab.txt", s.Read(folder+"/vocab.txt"))
	s.Write(own+"/model.safetensors", "cut short")
	saysOnce("damaged")

	testkit.Check(t, os.RemoveAll(own))
	testkit.Check(t, os.CopyFS(own, os.DirFS(folder)))
	testkit.Equal(t, len(s.search("who is my boss?")), 1)
}

func TestAnAnswerIsFoundByTheTurnThatAskedForIt(t *testing.T) {
	s := start(t)
	turns := []string{"Ana: Hello!", "Bo: Where did you go on holiday?", "Ana: Crete, with my sister.", "Bo: Lovely."}
	for i, turn := range turns {
		s.save(fmt.Sprint("turn", i), turn)
	}
	testkit.Contains(t, fmt.Sprint(s.search("Where did Ana go on holiday?")[:2]), "Crete")

	// Facts that were only saved together lend each other nothing, though they have labels.
	for i, fact := range []string{"Phone: 555 0100", "Hobby: pottery", "Pet: a tortoise"} {
		s.save(fmt.Sprint("fact", i), fact)
	}
	testkit.Equal(t, len(s.search("pottery")), 1)
}

func TestASpeakersNameIsNotWhatAQuestionIsAbout(t *testing.T) {
	s := startWithModel(t)
	s.save("Chat", "Noor: Hi Felix!", "Felix: Hi Noor, it's me, Felix.", "Noor: Any news, Felix?",
		"Felix: We adopted a greyhound.", "Noor: Felix, you rascal.", "Felix: That's me.")
	testkit.Equal(t, s.search("What pet does Felix have?")[0].Observations[0], "Felix: We adopted a greyhound.")
}

func TestANewObservationGetsTheOneThatItMayReplace(t *testing.T) {
	s := start(t)
	s.save("Ann", "Lives in Oslo", "Eats fish", "Plays chess on Sundays")
	s.save("Bob", "Lives in Rome")
	for text, want := range map[string][]memory.Similar{
		"Ann lives in Bergen": {{EntityName: "Ann", Earlier: "Lives in Oslo"}},
		"Does not eat fish":   {{EntityName: "Ann", Earlier: "Eats fish"}},
		"Has two cats":        nil,
	} {
		added := bridgetest.Record[memory.Added](s.Bridge, "add_observations",
			args{"observations": []args{{"entityName": "Ann", "contents": []string{text}}}})
		testkit.Equal(t, added.Similar, want)
		testkit.Equal(t, strings.Contains(added.Note, "supersedes"), want != nil)
	}
	testkit.Contains(t, s.OK("create_entities", entities("Bob", "note", "Lives in Milan")), `"earlier":"Lives in Rome"`)
}
