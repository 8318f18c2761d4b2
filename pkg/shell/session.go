package shell

import "sync"

// A Session is what a client has built up in one bridge: its current directory and its jobs. It outlasts a change of
// the policy, which brings a new Service. It is safe for concurrent use.
type Session struct {
	mu sync.Mutex
	// current is empty until the directory is first changed.
	current string
	running map[*job]bool
	// known holds the jobs that have a number, and lastID is the highest that this bridge has given.
	known  map[int]*job
	lastID int
}

// NewSession returns one with no jobs, whose commands run in the first allowed folder.
func NewSession() *Session { return &Session{running: map[*job]bool{}, known: map[int]*job{}} }
