package tasks

import (
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// An Event is a line of a task's history.
type Event struct {
	At     time.Time `json:"at"`
	Client string    `json:"by"`
	Change string    `json:"change,omitempty"`
	Note   string    `json:"note,omitempty"`
}

// addEvent adds to a task's history what a client has just done or noted.
func addEvent(tx *store.Tx, id int64, client, change, note string) {
	insertEvent(tx, id, Event{At: time.Now(), Client: tx.Signed(client), Change: change, Note: note})
}

// insertEvent puts an event at the end of a task's history.
func insertEvent(tx *store.Tx, id int64, e Event) {
	const insert = "INSERT INTO history (task, at, client, change, note) VALUES (?, ?, ?, ?, ?)"
	tx.Exec(insert, id, e.At.UnixMilli(), e.Client, e.Change, e.Note)
}

// history returns a task's events, oldest first.
func history(tx *store.Tx, id int64) (events []Event) {
	for scan := range tx.Rows("SELECT at, client, change, note FROM history WHERE task = ? ORDER BY rowid", id) {
		var e Event
		var at int64
		scan(&at, &e.Client, &e.Change, &e.Note)
		e.At = time.UnixMilli(at).UTC()
		events = append(events, e)
	}
	return events
}

// latestNotes returns the notes by which a task can be found, newest first.
func latestNotes(tx *store.Tx, id int64) []string {
	const query = "SELECT note FROM history WHERE task = ? AND note != '' ORDER BY rowid DESC LIMIT 500"
	return store.Column[string](tx, query, id)
}
