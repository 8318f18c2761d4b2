package tasks

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

type modelTask struct {
	status, project string
	priority, day   int
	needs           []int64
}

type model map[int64]*modelTask

func (m model) reaches(from, to int64) bool {
	return from == to || slices.ContainsFunc(m[from].needs, func(next int64) bool { return m.reaches(next, to) })
}

func (m model) ready(project string) []int64 {
	ids := slices.DeleteFunc(slices.AppendSeq([]int64{}, maps.Keys(m)), func(id int64) bool {
		isOpen := func(other int64) bool { return m[other].status != Completed && m[other].status != Cancelled }
		waits := slices.ContainsFunc(m[id].needs, isOpen)
		return waits || m[id].status != Pending || (project != "" && m[id].project != project)
	})
	slices.SortFunc(ids, func(a, b int64) int {
		return cmp.Or(m[a].priority-m[b].priority, m[a].day-m[b].day, int(a-b))
	})
	return ids
}

func TestTheReadyListAgreesWithAPlainModel(t *testing.T) {
	for seed := range uint64(3) {
		random, m := rand.New(rand.NewPCG(seed, 5)), model{}
		s := Open(policy.New(policy.Settings{Home: t.TempDir(), StoreURL: testkit.NewStoreURL(t)}))
		s.budget = 1 << 20
		defer s.Close()
		pick := func() int64 { return slices.Sorted(maps.Keys(m))[random.IntN(len(m))] }
		someTasks := func() (ids []int64, given *[]string) {
			given = &[]string{}
			for range min(random.IntN(3), len(m)) {
				ids = append(ids, pick())
				*given = append(*given, fmt.Sprint(ids[len(ids)-1]))
			}
			return ids, given
		}
		for range 300 {
			needs, given := someTasks()
			project := []string{"", "home", "work"}[random.IntN(3)]
			var err error
			switch action := random.IntN(12); {
			case action < 3 || len(m) == 0:
				task := &modelTask{Pending, project, random.IntN(3), 10 + random.IntN(3), needs}
				var created Task
				created, err = s.Create(t.Context(), "", Fields{
					Title:     new("t"),
					Project:   &project,
					Priority:  new(fmt.Sprint(task.priority)),
					Due:       new(fmt.Sprint("2030-01-", task.day)),
					DependsOn: given,
				})
				m[created.ID] = task
			case action < 6:
				id := pick()
				_, failure := s.Update(t.Context(), "", fmt.Sprint(id), Fields{DependsOn: given})
				isCycle := slices.ContainsFunc(needs, func(other int64) bool { return m.reaches(other, id) })
				testkit.Equal(t, failure != nil, isCycle)
				if !isCycle {
					m[id].needs = needs
				}
			case action < 10:
				id := pick()
				m[id].status, m[id].project = append(statuses, Pending)[random.IntN(6)], project
				_, err = s.Update(t.Context(), "", fmt.Sprint(id), Fields{Status: &m[id].status, Project: &project})
			case action < 11:
				var claim Claim
				claim, err = s.Claim(t.Context(), "", "agent", project, "")
				if claim.Task != nil {
					testkit.Equal(t, claim.Task.ID, m.ready(project)[0])
					m[claim.Task.ID].status = InProgress
				} else {
					testkit.Equal(t, len(m.ready(project)), 0)
				}
			default:
				id := pick()
				_, err = s.Delete(t.Context(), "", fmt.Sprint(id))
				delete(m, id)
				for _, task := range m {
					task.needs = slices.DeleteFunc(task.needs, func(other int64) bool { return other == id })
				}
			}
			testkit.Check(t, err)
			listing, err := s.List(t.Context(), Filter{Ready: true, Project: project, Limit: 1000})
			testkit.Check(t, err)
			got := []int64{}
			for _, task := range listing.Tasks {
				got = append(got, task.ID)
			}
			testkit.Equal(t, got, m.ready(project))
			testkit.Equal(t, listing.Total, len(got))
		}
	}
}

func TestATaskFromTheStartOfUnixTimeIsImported(t *testing.T) {
	s := Open(policy.New(policy.Settings{Home: t.TempDir(), StoreURL: testkit.NewStoreURL(t)}))
	defer s.Close()
	for _, want := range []Imported{{Added: 1}, {AlreadyThere: 1}} {
		got, err := s.Import(t.Context(), `{"id":7,"title":"Old","created":"1970-01-01T00:00:00Z"}`)
		testkit.Check(t, err)
		testkit.Equal(t, got, want)
	}
}

func TestTheSuitePassesOnPostgreSQL(t *testing.T) { testkit.RunSuiteOnPostgres(t) }
