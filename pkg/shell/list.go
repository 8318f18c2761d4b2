package shell

import (
	"context"
	"strconv"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
)

// A Listed is a job in a Listing.
type Listed struct {
	ID       int       `json:"id"`
	Command  string    `json:"command"`
	Cwd      string    `json:"cwd"`
	State    string    `json:"state"`
	ExitCode *int      `json:"exitCode,omitzero"`
	Started  time.Time `json:"started"`
}

// A Listing has the running jobs and the latest of the others, newest first.
type Listing struct {
	Jobs []Listed `json:"jobs"`
	// Omitted is how many did not fit.
	Omitted int `json:"omitted,omitzero"`
}

// List returns the jobs, of any bridge, that this one may read.
func (s *Service) List(ctx context.Context) Listing {
	// overhead is the size of a Listed's JSON without its command and folder.
	const maxEnded, overhead = 20, 130
	listing := Listing{Jobs: []Listed{}}
	budget := s.budget
	ended := 0
	for _, id := range s.store.IDs() {
		r, err := s.store.Read(id)
		if err != nil || !s.mayRead(ctx, r) {
			continue
		}
		if r.State != jobs.Running {
			ended++
		}
		isTooOld := r.State != jobs.Running && ended > maxEnded
		if isTooOld || !budget.Spend(len(strconv.Quote(r.Command+r.Dir))+overhead) {
			listing.Omitted++
			continue
		}
		listing.Jobs = append(listing.Jobs, Listed{
			ID:       r.ID,
			Command:  r.Command,
			Cwd:      r.Dir,
			State:    r.State,
			ExitCode: r.ExitCode,
			Started:  r.Started.Truncate(time.Second),
		})
	}
	return listing
}
