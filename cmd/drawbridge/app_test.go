package main

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAnAppIsReachedFromATerminal(t *testing.T) {
	p := newPerson(t)
	p.StartApp([]string{testkit.InRepo("examples/notes-app/main.js")})
	testkit.Contains(t, p.expect(0, []string{"tools", "app", "--", "--app", "notes"}), "app_list_windows",
		"note_on_disk")
	testkit.Contains(t, p.expect(0, []string{"call", "app:list_windows", "--", "--app", "notes"}), "index.html")
	testkit.Contains(t, p.expect(0, []string{"call", "app:note_on_disk", `{"title": "a"}`}), `"exists"`)
	testkit.Contains(t, p.expect(1, []string{"call", "app_list_windows", "--", "--app", "other"}),
		`no app named "other"`)
	testkit.Contains(t, p.runs("tools", "--app", "notes"), "note_on_disk")
	testkit.Contains(t, p.runs("call", "app:list_windows", "--app", "notes"), "index.html")
	testkit.Contains(t, p.runs("attach"), "index.html", "note_on_disk(title)")
	testkit.Contains(t, p.fails("attach", "other"), `no app named "other"`)
	testkit.Contains(t, p.expect(1, []string{"call", "app:list_window"}), `did you mean "app_list_windows"`)
}
