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

// NewSession returns a session with no jobs, whose commands run in the first allowed folder.
func NewSession() *Session { return &Session{running: map[*job]bool{}, known: map[int]*job{}} }

// remember adds a job that has just got its number, and forgets old ones that have ended. The store still has those.
func (s *Session) remember(id int, j *job) {
	const maxRemembered = 200
	s.mu.Lock()
	defer s.mu.Unlock()
	for oldID, old := range s.known {
		if oldID < id-maxRemembered && isClosed(old.gone) {
			delete(s.known, oldID)
		}
	}
	s.known[id] = j
	s.lastID = max(s.lastID, id)
}
