package search

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// omissions are what a search left out. Its methods are safe for concurrent use.
type omissions struct {
	mu sync.Mutex
	// walked is what the walk itself left out.
	walked walk.Skipped
	// These are the relative paths of the files that were left out, by the reason.
	binary, links, huge, inCloud, failed []string
}

// add appends a path to one of o's own lists.
func (o *omissions) add(list *[]string, rel string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	*list = append(*list, rel)
}

// setWalked records what the walk left out.
func (o *omissions) setWalked(walked walk.Skipped) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.walked = walked
}

// note records a file under the reason that an error gives. A file that has gone, or a search that has run out of time,
// is not recorded.
func (o *omissions) note(rel string, err error) {
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, context.DeadlineExceeded):
	case errors.Is(err, textfile.ErrBinary):
		o.add(&o.binary, rel)
	case errors.Is(err, errHuge):
		o.add(&o.huge, rel)
	case errors.Is(err, nofollow.ErrPlaceholder):
		o.add(&o.inCloud, rel)
	default:
		o.add(&o.failed, rel)
	}
}

// isComplete reports whether every text file in the scope was searched.
func (o *omissions) isComplete() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.walked.Unfinished && len(o.huge)+len(o.inCloud)+len(o.failed)+len(o.walked.Unreadable) == 0
}

// String returns the notes for a reply, each after a newline.
func (o *omissions) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	walked := o.walked
	walked.Unreadable = slices.Concat(walked.Unreadable, o.failed)
	return walked.With(
		walk.Omission{What: "binary", Paths: o.binary},
		walk.Omission{What: "linked", Paths: o.links},
		walk.Omission{What: "only in the cloud", Paths: o.inCloud},
		walk.Omission{What: "too large", Paths: o.huge},
	)
}
