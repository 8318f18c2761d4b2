package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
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
	// refused and gapped are the documents that cannot be read, or not in full. unread counts those that have yet to
	// be.
	refused, gapped []string
	unread          int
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

// setUnread records how many documents there was no time for.
func (o *omissions) setUnread(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unread = count
}

// note records a file under the reason that an error gives. A file that has gone, or a search that has run out of time,
// is not recorded.
func (o *omissions) note(rel string, err error) {
	if err == nil {
		return
	}
	switch _, isRefusal := errors.AsType[extract.Refusal](err); {
	case isRefusal:
		o.add(&o.refused, rel)
	case errors.Is(err, errHasGaps):
		o.add(&o.gapped, rel)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, context.DeadlineExceeded):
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
	note := ""
	if o.unread > 0 {
		note = fmt.Sprintf("\n[partial: %s not yet searched; reading goes on in the background, so search again soon]",
			reply.Count(o.unread, "document"))
	}
	return note + walked.With(
		walk.Omission{What: "scanned, encrypted or unreadable documents", Paths: o.refused},
		walk.Omission{What: "in part, where scanned or cut", Paths: o.gapped},
		walk.Omission{What: "binary", Paths: o.binary},
		walk.Omission{What: "linked", Paths: o.links},
		walk.Omission{What: "only in the cloud", Paths: o.inCloud},
		walk.Omission{What: "too large", Paths: o.huge},
	)
}
