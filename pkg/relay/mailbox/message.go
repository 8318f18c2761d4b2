// Package mailbox passes authenticated messages through a folder that two sides share.
//
// Only renames and polling cross between Windows and WSL. Locks, and the ledger that stops a replay, stay in each side's
// DRAWBRIDGE_HOME. docs/formats.md gives the files.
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

// Queues are all of them.
var Queues = []Queue{Jobs, Direct, Info, Code, Desktop}

// lifetime is short for a job, which should not start long after its sender has moved on.
func (q Queue) lifetime() time.Duration {
	if q == Code || q == Desktop {
		return 24 * time.Hour
	}
	return time.Hour
}

// A Status is how far a message has come, and the name of the folder that it is in.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
)

// Ended reports whether there is a result.
func (s Status) Ended() bool { return s == Completed || s == Failed }

// A Message is a request of one side to the other.
type Message struct {
	ID         string            `json:"id"`
	Queue      Queue             `json:"queue"`
	Action     string            `json:"action"`
	Parameters map[string]string `json:"parameters,omitempty"`
	// Grant is the sender's policy, for a worker.
	Grant   *policy.Grant `json:"grant,omitzero"`
	Expires time.Time     `json:"expires"`

	// file is its path below the mailbox.
	file string
}

// A Result ends a message. Its paths are spelled by policy.Portable.
type Result struct {
	Queue Queue  `json:"queue"`
	Text  string `json:"text"`
	// Receipt marks a result that says only that the message was delivered, which a reply replaces.
	Receipt bool `json:"receipt,omitzero"`

	Folder       string   `json:"folder,omitempty"`
	Session      string   `json:"session,omitempty"`
	FilesChanged []string `json:"filesChanged,omitempty"`
	CostUSD      float64  `json:"costUsd,omitzero"`
	Note         string   `json:"note,omitempty"`
}

const idTimeDigits = 9

var (
	idPattern = lazy.Regexp(`^[0-9a-z]{16}$`)
	// A message's name is its id and its queue, and once it is claimed, its holder.
	namePattern = lazy.Regexp(`^([0-9a-z]{16})(?:\.(job|direct|info|code|desktop))?(?:\.([0-9a-z]{5,32}))?\.json$`)
)

// newID sorts by time.
func newID() string {
	return fmt.Sprintf(
		"%0*s%s",
		idTimeDigits,
		strconv.FormatInt(time.Now().UnixMilli(), 36),
		strings.ToLower(rand.Text()[:7]),
	)
}

func timeOf(id string) time.Time {
	millis, _ := strconv.ParseInt(id[:idTimeDigits], 36, 64)
	return time.UnixMilli(millis)
}

// A name is that of a file which may be a message or a result.
type name struct {
	id     string
	queue  Queue
	holder string
}

func parseName(file string) (n name, ok bool) {
	if found := namePattern().FindStringSubmatch(file); found != nil {
		return name{found[1], Queue(found[2]), found[3]}, true
	}
	return n, false
}

func (n name) String() string {
	return strings.Join(strings.Fields(n.id+" "+string(n.queue)+" "+n.holder+" json"), ".")
}

func (n name) in(folder Status) string { return string(folder) + "/" + n.String() }
