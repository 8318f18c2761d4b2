package memory

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const sample = `{"type":"entity","name":"Ann","entityType":"person","observations":["Drinks green tea","Plays chess"]}
{"type":"entity","name":"Bob","entityType":"person","observations":["Dislikes tea"]}
{"type":"entity","name":"Acme","entityType":"company","observations":["Makes anvils"]}
{"type":"relation","from":"Ann","to":"Acme","relationType":"works_at"}
`

// openWith returns a Service that has imported a file's content.
func openWith(t *testing.T, content string) *Service {
	t.Helper()
	s := Open(policy.Settings{Home: t.TempDir(), StoreURL: testkit.NewStoreURL(t)})
	t.Cleanup(s.Close)
	_, err := s.Import(t.Context(), content)
	testkit.Check(t, err)
	return s
}

func exported(t *testing.T, s *Service) string {
	t.Helper()
	content, err := s.Export(t.Context(), false)
	testkit.Check(t, err)
	return string(content)
}

func TestStoredNumbersDoNotChange(t *testing.T) {
	testkit.Equal(t, digest("a"), 0xE40C292C)
	testkit.Equal(t, documentID(observationKind, 5), 15)
	testkit.Equal(t, documentID(entityKind, 5), 16)
	testkit.Equal(t, documentID(relationKind, 5), 17)
}

func TestSearch(t *testing.T) {
	s := openWith(t, sample)
	for _, c := range []struct{ name, question, best string }{
		{"an observation", "who plays chess?", "Ann: Plays chess"},
		{"more words win", "green tea", "Ann: Drinks green tea"},
		{"a name shows all", "ann", "Ann: Drinks green tea, Plays chess"},
		{"a type", "company", "Acme: Makes anvils"},
		{"the start of a word", "anv", "Acme: Makes anvils"},
		{"a slip", "anvels", "Acme: Makes anvils"},
		{"no match", "zebra", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, err := s.Search(t.Context(), c.question, 1, 0)
			testkit.Check(t, err)
			best := ""
			for _, e := range g.Entities {
				best += e.Name + ": " + strings.Join(e.Observations, ", ")
			}
			testkit.Equal(t, best, c.best)
		})
	}
}

func TestForget(t *testing.T) {
	for _, c := range []struct {
		name      string
		selection Selection
		erased    int
		gone      string
	}{
		{"an entity", Selection{Entity: "ann"}, 4, "Ann"},
		{"text anywhere", Selection{Containing: "TEA"}, 2, "tea"},
		{"text of one entity", Selection{Entity: "Bob", Containing: "tea"}, 1, "Dislikes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := openWith(t, sample)
			erased, err := s.Forget(t.Context(), c.selection)
			testkit.Check(t, err)
			testkit.Equal(t, erased, c.erased)
			testkit.Omits(t, exported(t, s), c.gone)
		})
	}
	for _, selection := range []Selection{{}, {Entity: "Ann", Deleted: true}} {
		_, err := selection.conditions()
		testkit.Fails(t, err, "name an entity")
	}
}

func TestAnImportWithABadLineKeepsNothing(t *testing.T) {
	s := openWith(t, "")
	tooLong := strings.Repeat("x", maxObservationBytes)
	for _, c := range []struct{ line, want string }{
		{`{"type":"thing"}`, "neither"},
		{`{"type":"entity","name":" "}`, "a name is empty"},
		{`{"type":"relation","from":"Ann","to":""}`, "a name is empty"},
		{`{"type":"entity","name":"Cy","entityType":"` + tooLong + `"}`, "may have 1000 bytes"},
		{`{"type":"entity","name":"Cy","observations":["` + tooLong + `"]}`, "may have 32 KB"},
	} {
		_, err := s.Import(t.Context(), sample+c.line)
		testkit.Fails(t, err, c.want)
		testkit.Equal(t, exported(t, s), "")
	}
}

func TestRestoringEveryDeletionBringsTheGraphBack(t *testing.T) {
	s := openWith(t, sample)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		for range 4 {
			name := []string{"Ann", "bob", "Acme", "Nobody"}[random.IntN(4)]
			var err error
			switch random.IntN(3) {
			case 0:
				_, err = s.DeleteEntities(t.Context(), "test", []string{name})
			case 1:
				removal := Removal{EntityName: name, Observations: []string{"Plays chess", "Dislikes tea"}}
				_, err = s.DeleteObservations(t.Context(), "test", []Removal{removal})
			default:
				_, err = s.DeleteRelations(t.Context(), "test", []Relation{{From: name, To: "Acme", Type: "works_at"}})
			}
			testkit.Check(t, err)
		}
		deletions, err := s.Deletions(t.Context())
		testkit.Check(t, err)
		for _, i := range random.Perm(len(deletions)) {
			testkit.Check(t, s.Restore(t.Context(), deletions[i].ID))
		}
		testkit.Equal(t, exported(t, s), sample)
	}
}

func TestPagesOfAnySizeShowEachObservationOnce(t *testing.T) {
	var want []string
	for i := range 30 {
		want = append(want, fmt.Sprint("fact ", i))
	}
	s := openWith(t, "")
	_, err := s.CreateEntities(t.Context(), "test", []Entity{{Name: "Ann", Observations: want}})
	testkit.Check(t, err)
	for _, budget := range []reply.Budget{70, 150, 5000} {
		s.budget = budget
		var got []string
		for offset := 0; ; {
			g, err := s.OpenNodes(t.Context(), []string{"Ann"}, false, offset)
			testkit.Check(t, err)
			got = append(got, g.Entities[0].Observations...)
			if g.NextOffset == 0 {
				break
			}
			offset = g.NextOffset
		}
		testkit.Equal(t, got, want)
	}
}

func TestTheSuitePassesOnPostgreSQL(t *testing.T) { testkit.RunSuiteOnPostgres(t) }
