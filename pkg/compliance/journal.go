package compliance

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
)

// A journal records the tickets that were sent to one destination in the last day, since the tracker's own list may
// not show them yet. Whoever changes it must hold the destination's lock.
type journal struct {
	Version int                `json:"v"`
	Sent    map[string]attempt `json:"sent"` // by the ticket's marker

	path string
}

// An attempt is one request to create an issue. It is saved before the request is sent. While Issue is nil, what came
// of the request is not known.
type attempt struct {
	Time  time.Time      `json:"time"`
	Issue *tickets.Issue `json:"issue,omitempty"`
}

// destinationFile returns the path of a destination's journal or lock, which all repositories share.
func (s *Service) destinationFile(d tickets.Destination, extension string) string {
	return filepath.Join(s.stateFolder(), trackersName, sum(encode(d))[:16]+extension)
}

// loadJournal returns a destination's journal, which is empty if nothing has been sent there.
func (s *Service) loadJournal(d tickets.Destination) (*journal, error) {
	j := &journal{Version: formatVersion, Sent: map[string]attempt{}, path: s.destinationFile(d, ".json")}
	data, err := os.ReadFile(j.path)
	if err == nil {
		err = decode(data, j)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read, and may be removed an hour after the last ticket: %w", j.path, err)
	}
	return j, nil
}

// addRecent adds to existing the recently filed issues that it lacks. After ten times the tracker's lag, the tracker is
// believed instead, since the issue may have been deleted.
func (j *journal) addRecent(existing tickets.Issues, lag time.Duration) {
	for id, a := range j.Sent {
		if _, listed := existing[id]; !listed && a.Issue != nil && time.Since(a.Time) < 10*lag {
			existing[id] = *a.Issue
		}
	}
}

// markPending records that a ticket is being sent, and that the outcome is not known.
func (j *journal) markPending(marker string) error {
	j.Sent[marker] = attempt{Time: time.Now()}
	return j.save()
}

// markFiled records the issue that a ticket became.
func (j *journal) markFiled(marker string, issue tickets.Issue) error {
	j.Sent[marker] = attempt{Time: time.Now(), Issue: &issue}
	return j.save()
}

// markNotFiled forgets a ticket that certainly did not become an issue.
func (j *journal) markNotFiled(marker string) error {
	delete(j.Sent, marker)
	return j.save()
}

// save drops the attempts that are over a day old, and stores the rest.
func (j *journal) save() error {
	maps.DeleteFunc(j.Sent, func(_ string, a attempt) bool { return time.Since(a.Time) > 24*time.Hour })
	return statefile.Replace(j.path, encode(j))
}
