// Package timeline shows the audit chain as calls, newest first, and searches it.
//
// Start with New. The chain's files are cut into blocks, and each block has a small filter of the text in it, so a
// search reads only the blocks that may match. The filters are kept in memory alone. Nothing here verifies the chain.
package timeline

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Timeline reads one chain. It is safe for concurrent use.
type Timeline struct {
	dir string

	mu sync.Mutex
	// summaries has what is known of each block that has been read.
	summaries map[blockID]*summary
	// lateEnds has, by the number of its start, each end that lies in a later block than that start.
	lateEnds          map[int64]string
	clients, projects map[string]bool
	projectOf         projectFinder
}

// New returns the Timeline of the chain in a state folder. It reads nothing yet.
func New(home string) *Timeline {
	return &Timeline{
		dir:       audit.Dir(home),
		summaries: map[blockID]*summary{},
		lateEnds:  map[int64]string{},
		clients:   map[string]bool{},
		projects:  map[string]bool{},
		projectOf: projectFinder{},
	}
}

// A Query selects calls. An empty field does not narrow the selection.
type Query struct {
	// Text has words that must all be in the call, in any letter case.
	Text    string `json:"text"`
	Client  string `json:"client"`
	Project string `json:"project"`
	// Only is "changes" or "problems".
	Only string `json:"only"`
	// Before selects the calls with a lower Seq.
	Before int64 `json:"before"`
}

// A Page is the newest calls that a Query selects.
type Page struct {
	Calls []Call `json:"calls"`
	// Next is the Before of the query that goes on, or zero if the chain's start was reached.
	Next int64 `json:"next"`
	// IsCut says that time ran out before the page was full.
	IsCut bool `json:"isCut"`
	// Clients and Projects are those that have been met so far.
	Clients  []string `json:"clients"`
	Projects []string `json:"projects"`
}

// PageSize is the most calls on a Page.
const PageSize = 50

// Find returns a page of calls. It answers within about maxTime, with what it has found by then.
func (t *Timeline) Find(q Query, maxTime time.Duration) (page Page, err error) {
	deadline := time.Now().Add(maxTime)
	wanted := q.wanted()
	t.mu.Lock()
	defer t.mu.Unlock()
	page.Calls, page.Next, page.IsCut, err = t.find(q.Before, wanted, deadline)
	page.Clients, page.Projects = slices.Sorted(maps.Keys(t.clients)), slices.Sorted(maps.Keys(t.projects))
	return page, err
}

// find does Find's search. The caller holds t.mu.
func (t *Timeline) find(
	before int64,
	wanted terms,
	deadline time.Time,
) (found []Call, next int64, isCut bool, err error) {
	grams := wanted.grams()
	for _, b := range slices.Backward(t.blocks()) {
		known, calls, err := t.summarise(b)
		if err != nil {
			return nil, 0, false, err
		}
		if known.firstSeq == 0 || before != 0 && known.firstSeq >= before {
			continue
		}
		if calls == nil && known.filter.hasAll(grams) {
			if _, calls, err = t.read(b); err != nil {
				return nil, 0, false, err
			}
		}
		for _, call := range slices.Backward(calls) {
			if (before == 0 || call.Seq < before) && wanted.areAllIn(call.text) {
				if found = append(found, call.withDetail()); len(found) == PageSize {
					return found, call.Seq, false, nil
				}
			}
		}
		if time.Now().After(deadline) {
			return found, known.firstSeq, true, nil
		}
	}
	return found, 0, false, nil
}

// Prepare reads the whole chain, newest first, so that later searches are quick. Find can be called meanwhile.
func (t *Timeline) Prepare(ctx context.Context) {
	for _, b := range slices.Backward(t.blocks()) {
		t.mu.Lock()
		_, _, err := t.summarise(b)
		t.mu.Unlock()
		if err != nil || ctx.Err() != nil {
			return // Find reports the error.
		}
	}
}

// Mark returns a text that changes whenever an entry is added.
func (t *Timeline) Mark() string {
	head, _ := os.ReadFile(filepath.Join(t.dir, "head")) // A chain with no entries has none.
	fields := strings.Fields(string(head))
	return strings.Join(fields[:min(len(fields), 3)], " ")
}
