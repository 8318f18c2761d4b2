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

// A journal has the tickets that were lately sent to one destination, which its own list may not show yet.
type journal struct {
	Version int                `json:"v"`
	Sent    map[string]attempt `json:"sent"`

	path string
}

// An attempt is saved before its request goes. With no Issue, nobody knows what came of it.
type attempt struct {
	Time  time.Time      `json:"time"`
	Issue *tickets.Issue `json:"issue,omitempty"`
}

func (s *Service) destinationFile(d tickets.Destination, extension string) string {
	return filepath.Join(s.stateFolder(), trackersName, sum(encode(d))[:16]+extension)
}

func (s *Service) journal(d tickets.Destination) (*journal, error) {
	j := &journal{Version: format, Sent: map[string]attempt{}, path: s.destinationFile(d, ".json")}
	data, err := os.ReadFile(j.path)
	if err == nil {
		err = decode(data, j)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read, and may be removed an hour after the last ticket: %w", j.path, err)
	}
	return j, nil
}

// addRecent trusts the journal for well over the usual lag, and then the tracker, where the issue may have been deleted.
func (j *journal) addRecent(existing tickets.Issues, lag time.Duration) {
	for id, a := range j.Sent {
		if _, listed := existing[id]; !listed && a.Issue != nil && time.Since(a.Time) < 10*lag {
			existing[id] = *a.Issue
		}
	}
}

// note takes nil for a ticket that certainly was not filed. The caller holds the destination's lock.
func (j *journal) note(marker string, a *attempt) error {
	maps.DeleteFunc(
		j.Sent,
		func(id string, old attempt) bool { return id == marker || time.Since(old.Time) > 24*time.Hour },
	)
	if a != nil {
		j.Sent[marker] = *a
	}
	return statefile.Replace(j.path, encode(j))
}
