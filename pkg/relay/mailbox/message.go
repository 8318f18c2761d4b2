// Package mailbox passes authenticated messages through a folder that two sides share.
//
// Start at Open. A sender calls Box.Post and Box.Await. A receiver lists Box.Waiting, claims a message with Box.Hold or
// Worker.Claim, and ends it with Box.Answer or Box.Finish. A message's file moves between folders named by its Status.
//
// Only renames and polling cross between Windows and WSL. Locks, and the ledger that stops a replay, stay in each
// side's DRAWBRIDGE_HOME. docs/formats.md describes the files.
package mailbox

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// PollEvery is how often a side that waits looks into the folder.
const PollEvery = 100 * time.Millisecond

// A Queue says who takes a message.
type Queue string

// The queues.
const (
	Jobs    Queue = "job"     // any worker
	Direct  Queue = "direct"  // the worker that its sender starts for it
	Info    Queue = "info"    // any worker, however busy
	Code    Queue = "code"    // Claude Code's inbox and hook
	Desktop Queue = "desktop" // Claude Desktop's inbox
)

// Queues lists every queue.
var Queues = []Queue{Jobs, Direct, Info, Code, Desktop}

// lifetime returns how long a message may wait. It is short for a job, which should not start long after its sender
// has moved on.
func (q Queue) lifetime() time.Duration {
	if q == Code || q == Desktop {
		return 24 * time.Hour
	}
	return time.Hour
}

// HoldsJobs reports whether the queue's messages are jobs for Claude Code.
func (q Queue) HoldsJobs() bool { return q == Jobs || q == Direct }

// A Status is how far a message has come. Apart from Cancelled, it is the name of the folder that the message is in.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	// Cancelled is stored as Failed beside the mark that Box.Cancel leaves, so a side with an earlier release reads it.
	Cancelled Status = "cancelled"
)

// Ended reports whether a message with this status has its result.
func (s Status) Ended() bool { return s == Completed || s == Failed || s == Cancelled }

// A Message is a request of one side to the other.
type Message struct {
	ID         string            `json:"id"`
	Queue      Queue             `json:"queue"`
	Action     string            `json:"action"`
	Parameters map[string]string `json:"parameters,omitempty"`
	// Arguments are those of one of Desktop's tools, as JSON, in a request to call it.
	Arguments string `json:"arguments,omitempty"`
	// Grant is the sender's policy, for a worker.
	Grant   *policy.Grant `json:"grant,omitzero"`
	Expires time.Time     `json:"expires"`

	// file is the path of the message's file within the mailbox, with slashes.
	file string
}

// A Result ends a message. Its paths are spelled by policy.Portable.
type Result struct {
	Queue Queue  `json:"queue"`
	Text  string `json:"text"`
	// Receipt marks a result that says only that the message was delivered, which a reply replaces.
	Receipt bool `json:"receipt,omitzero"`

	// The other fields are a job's. Folder and Session let a later job continue it.
	Folder       string   `json:"folder,omitempty"`
	Session      string   `json:"session,omitempty"`
	FilesChanged []string `json:"filesChanged,omitempty"`
	CostUSD      float64  `json:"costUsd,omitzero"`
	Note         string   `json:"note,omitempty"`
	// Change stands for all of the job's changes, in the undo store of the side that ran it. Diff shows it.
	Change string `json:"change,omitempty"`
	Diff   string `json:"diff,omitempty"`
}

// idTimeDigits is how many characters at the start of an id hold its time, in milliseconds and base 36.
const idTimeDigits = 9

var (
	idPattern = lazy.Regexp(`^[0-9a-z]{16}$`)
	// namePattern matches a file's name: an id, for a message its queue, and once that is claimed its holder.
	namePattern = lazy.Regexp(`^([0-9a-z]{16})(?:\.(job|direct|info|code|desktop))?(?:\.([0-9a-z]{5,32}))?\.json$`)
)

// newID returns a random id of 16 characters. Ids sort by the time at which they were made.
func newID() string {
	millis := strconv.FormatInt(time.Now().UnixMilli(), 36)
	return fmt.Sprintf("%0*s%s", idTimeDigits, millis, strings.ToLower(rand.Text()[:7]))
}

// timeOf returns when an id was made.
func timeOf(id string) time.Time {
	millis, _ := strconv.ParseInt(id[:idTimeDigits], 36, 64)
	return time.UnixMilli(millis)
}

// A fileName is the parsed name of a file in the mailbox: ID[.QUEUE[.HOLDER]].json.
type fileName struct {
	id     string
	queue  Queue  // only for a message
	holder string // only for a claimed message: a worker's id, or inboxHolder
}

// parseName parses a file's name, and reports whether it is one that the mailbox uses.
func parseName(file string) (fileName, bool) {
	found := namePattern().FindStringSubmatch(file)
	if found == nil {
		return fileName{}, false
	}
	return fileName{id: found[1], queue: Queue(found[2]), holder: found[3]}, true
}

func (n fileName) String() string {
	name := n.id
	if n.queue != "" {
		name += "." + string(n.queue)
	}
	if n.holder != "" {
		name += "." + n.holder
	}
	return name + ".json"
}

// in returns the path of the file in one of the mailbox's folders.
func (n fileName) in(folder Status) string { return string(folder) + "/" + n.String() }

// normalizeID returns an id as it is stored, however it was typed.
func normalizeID(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
