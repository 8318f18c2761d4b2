package tab

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	// slowRequest is how long a request may take before it is logged as slow.
	slowRequest = time.Second
	// maxEvents is how many problems a Log keeps, and also how many other events.
	maxEvents = 1000
	// maxRequests is how many requests of one page are followed at once.
	maxRequests = 2000
	// maxText is the most bytes that are kept of an event's text.
	maxText = 2000
)

// An Event is something that happened in a window, or with no Window in an app's main process.
type Event struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	Window int       `json:"windowId,omitzero"`
	// Kind is console, exception, failed_request, slow_request or dialog; or request, for one that Page.Requests lists.
	Kind  string `json:"kind"`
	Level string `json:"level"`
	Text  string `json:"text"`
}

// IsProblem reports whether the event is an error or a warning.
func (e Event) IsProblem() bool { return e.Level == "error" || e.Level == "warning" }

// A Log keeps the latest events, masked. Problems are kept apart from other events, so that chatter pushes out no
// error. The zero Log is ready, and it is safe for concurrent use.
type Log struct {
	mu               sync.Mutex
	last             int64 // the number of the newest event
	dropped          int64 // the number of the newest event that is no longer kept
	problems, others []Event
}

// Add gives an event its number and time, masks its text, and keeps it.
func (l *Log) Add(e Event) {
	e.Time = time.Now().Truncate(time.Millisecond)
	e.Text = redact.Clip(e.Text, maxText)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.Seq = l.last
	if e.IsProblem() {
		l.problems = l.keep(l.problems, e)
	} else {
		l.others = l.keep(l.others, e)
	}
}

// keep appends an event to a list, and drops the oldest if the list is full. The caller holds l.mu.
func (l *Log) keep(events []Event, e Event) []Event {
	events = append(events, e)
	if len(events) <= maxEvents {
		return events
	}
	l.dropped = max(l.dropped, events[0].Seq)
	return events[1:]
}

// Last returns the number of the newest event, or zero if there is none.
func (l *Log) Last() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// After returns the events whose numbers are above seq, oldest first, and reports whether some are no longer kept.
func (l *Log) After(seq int64) (events []Event, someLost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	events = slices.DeleteFunc(slices.Concat(l.problems, l.others), func(e Event) bool { return e.Seq <= seq })
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, l.dropped > seq
}
