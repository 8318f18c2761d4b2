package tasks

import (
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestFieldsTakeTheUsualSpellings(t *testing.T) {
	for _, c := range []struct {
		fields Fields
		want   string
	}{
		{Fields{Priority: new("URGENT")}, "priority: medium → critical"},
		{Fields{Priority: new("P3")}, "priority: medium → low"},
		{Fields{Priority: new("lowest")}, "priority: medium → backlog"},
		{Fields{Priority: new("normal")}, ""},
		{Fields{Status: new("In progress")}, "status: pending → in_progress"},
		{Fields{Status: new("done")}, "status: pending → completed"},
		{Fields{Status: new("canceled")}, "status: pending → cancelled"},
		{Fields{Status: new("todo")}, ""},
		{Fields{Due: new("2030/1/2")}, "due: none → 2030-01-02"},
		{Fields{Due: new("2030-01-02 17:00z")}, "due: none → 2030-01-02T17:00:00Z"},
		{Fields{Labels: &[]string{"b", " A ", "", "B"}}, "labels: none → [A b]"},
		{Fields{Title: new(" two\nlines ")}, "title: old → two lines"},
		{Fields{Progress: new(150)}, "progress: none → 100"},
	} {
		old := newRow()
		old.title = "old"
		r := old
		testkit.Check(t, r.setPlain(c.fields))
		testkit.Equal(t, r.changesFrom(old), c.want)
	}
}

func TestWrongFieldsAreRefused(t *testing.T) {
	long := strings.Repeat("x", maxTextBytes+1)
	for want, fields := range map[string]Fields{
		"needs a title":        {Title: new(" ")},
		"title may have":       {Title: new(strings.Repeat("\x01", maxTitleBytes/2))},
		"description may have": {Description: &long},
		"project may have":     {Project: &long},
		"assignee may have":    {Assignee: &long},
		"note may have":        {Note: long},
		"a label may have":     {Labels: &[]string{long}},
		"priority must be":     {Priority: new("5")},
		"status must be":       {Status: new("later")},
		"due must be":          {Due: new("1/2/2030")},
	} {
		r := row{title: "old"}
		testkit.Fails(t, r.setPlain(fields), want)
	}
}

func TestFormatIdle(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 45 * time.Second: "45s", 200 * time.Minute: "3h20m", 125 * time.Hour: "5d",
	} {
		testkit.Equal(t, formatIdle(d), want)
	}
}
