package tab

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestChatterPushesOutNoError(t *testing.T) {
	var log Log
	log.Add(Event{Level: "error", Text: "first"})
	for range maxEvents + 1 {
		log.Add(Event{Level: "log"})
	}
	events, someLost := log.After(0)
	testkit.Equal(t, len(events), maxEvents+1)
	testkit.Equal(t, events[0].Text, "first")
	testkit.Equal(t, someLost, true)
}
