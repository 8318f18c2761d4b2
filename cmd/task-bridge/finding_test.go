package main

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestATaskIsFoundInOtherWordsWithinTheFilter(t *testing.T) {
	t.Parallel()
	s := session{bridgetest.New(t, "MODEL_PATH="+testkit.ModelFolder(t))}
	id := s.create("Book the dentist", args{"project": "home"})
	s.create("Fix the login crash", args{"project": "app"})
	testkit.Equal(t, s.titles(args{"query": "teeth appointment"}), []string{"Book the dentist"})
	testkit.Contains(t, s.OK("list_tasks", args{"query": "teeth appointment", "project": "app"}), "No task matches")

	s.update(id, args{"title": "Renew the passport"})
	testkit.Equal(t, len(s.titles(args{"query": "teeth appointment"})), 0)
	testkit.Equal(t, s.titles(args{"query": "travel document expires"}), []string{"Renew the passport"})
}

func TestDueBefore(t *testing.T) {
	s := start(t)
	s.create("Late", args{"due": "2001-05-01"})
	s.create("Eve", args{"due": "2101-03-09"})
	s.create("Day", args{"due": "2101-03-10"})
	s.create("Whenever", nil)
	testkit.Equal(t, s.titles(args{"dueBefore": "2101-03-10"}), []string{"Late", "Eve"})
	testkit.Equal(t, s.titles(args{"dueBefore": "2101-03-10", "query": "eve"}), []string{"Eve"})
	testkit.Contains(t, s.OK("list_tasks", args{"dueBefore": "2050-01-01T09:00:00Z"}), `"overdue":true`, `"total":1`)
	testkit.Omits(t, s.OK("list_tasks", args{"query": "eve"}), "overdue")
	s.Fails("list_tasks", args{"dueBefore": "soon"}, "dueBefore is wrong")
}
