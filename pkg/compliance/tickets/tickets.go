// Package tickets files tickets in GitHub Issues and Jira Cloud. Start with Locate, which says where tickets go, and
// Open, which returns a Tracker for that place.
//
// Each issue's body ends with a marker that names its finding, by which a later filing knows it as a duplicate.
package tickets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The kinds of tracker, as a Destination's Target names them.
const (
	GitHub = "github"
	Jira   = "jira"
)

// Label is the label that every ticket gets.
const Label = "compliance"

// A Ticket is an issue that is yet to be filed. A plan's id is a hash over its tickets, so a change to their JSON
// changes every id.
type Ticket struct {
	FindingID string `json:"findingId"`
	// Source tells apart the repositories that share a tracker, since they can have findings of one id.
	Source   string   `json:"source,omitempty"`
	Severity string   `json:"severity"`
	Title    Line     `json:"title"`
	Body     []Line   `json:"body"`
	Labels   []string `json:"labels"`
	// OtherIDs are those that the finding has from other scanners. An issue for one of them is a duplicate too.
	OtherIDs []string `json:"otherIds,omitempty"`
}

// A Line is a title or a paragraph: our own text, followed by a literal from outside, which no tracker may take for
// markup.
type Line struct {
	Text    string `json:"words,omitempty"`
	Literal string `json:"literal,omitempty"`
}

const markerName = "CN-FINDING-ID"

var (
	markerLine = lazy.Regexp(`(?m)^` + markerName + `: ([0-9a-f]{16}(?: in [0-9a-f]{16})?)\s*$`)
	markerLike = lazy.Regexp(`(?i)CN-FINDING-ID`)
)

// NewLine returns a Line whose literal is printable, is on one line, and cannot be taken for a marker.
func NewLine(text, literal string) Line {
	return Line{Text: text, Literal: markerLike().ReplaceAllString(reply.Printable(literal), "CN FINDING ID")}
}

// String returns the line as plain text.
func (l Line) String() string { return strings.TrimSpace(l.Text + " " + l.Literal) }

// Marker returns the text that identifies the ticket in a tracker. Two tickets with the same marker are duplicates.
func (t Ticket) Marker() string {
	if t.Source == "" {
		return t.FindingID
	}
	return t.FindingID + " in " + t.Source
}

// lines returns the ticket's body, followed by the line with its marker.
func (t Ticket) lines() []Line {
	return append(slices.Clip(t.Body), Line{Text: markerName + ": " + t.Marker()})
}

// markerIn returns the last marker in an issue's body, or "". It need not end the body, since people add text after it.
func markerIn(body string) (marker string) {
	for _, found := range markerLine().FindAllStringSubmatch(body, -1) {
		marker = found[1]
	}
	return marker
}

// An Issue is a ticket that has been filed in a tracker. Only Jira's have a Key.
type Issue struct {
	FindingID string `json:"findingId"`
	URL       string `json:"url"`
	Number    int    `json:"number"`
	Key       string `json:"key,omitempty"`
	Closed    bool   `json:"closed,omitzero"`
}

// Issues holds issues by their markers.
type Issues map[string]Issue

// For returns the issue that a ticket has become, if there is one.
func (all Issues) For(t Ticket) (issue Issue, exists bool) {
	for _, id := range append([]string{t.FindingID}, t.OtherIDs...) {
		if issue, exists = all[Ticket{FindingID: id, Source: t.Source}.Marker()]; exists {
			break
		}
	}
	return issue, exists
}

// add adds an issue if its body has a marker. Of several with the same marker, it keeps the first open one.
func (all Issues) add(body string, issue Issue) {
	marker := markerIn(body)
	if marker == "" {
		return
	}
	if known, isKnown := all[marker]; !isKnown || known.Closed && !issue.Closed {
		issue.FindingID, _, _ = strings.Cut(marker, " ")
		all[marker] = issue
	}
}

// A Tracker is a client of one project's issues. It is not safe for concurrent use. Its methods wait out rate limits
// for as long as ctx allows.
type Tracker interface {
	// Existing returns the issues that have a marker, open or closed.
	Existing(ctx context.Context) (Issues, error)
	// Labels returns the wanted labels that the tracker lacks, or creates them if create is set. Call it before Create,
	// which leaves off any label that is not known to exist.
	Labels(ctx context.Context, wanted []string, create bool) (missing []string, err error)
	// Create files a ticket. It may have done so in spite of an error, unless the error wraps ErrRefused.
	Create(ctx context.Context, t Ticket) (Issue, error)
	// SetClosed closes an issue as done, or opens it again.
	SetClosed(ctx context.Context, issue Issue, closed bool) error
	// Lag returns how long a new issue may be missing from Existing.
	Lag() time.Duration
}

// ErrRefused is wrapped by the error for a request that the tracker certainly did not carry out.
var ErrRefused = errors.New("the tracker refused")

// Open returns a Tracker for a destination, which calls onWait before each long wait. It refuses a destination that the
// settings no longer name, so that the token goes nowhere else.
func Open(d Destination, onWait func(message string)) (Tracker, error) {
	current, err := Locate(d.Target, d.Project, "")
	if err != nil {
		return nil, err
	}
	if current != d {
		return nil, fmt.Errorf("the plan is for %s, and the settings now name %s; make a new plan", d.API, current.API)
	}
	user, token, err := credentials(d.Target)
	if err != nil {
		return nil, fmt.Errorf("%w in the bridge's environment", err)
	}
	c := connect(d, user, token, onWait)
	if d.Target == Jira {
		return &jira{connection: c}, nil
	}
	return newGitHub(c)
}
