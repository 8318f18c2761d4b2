package compliance

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// The steps that go on the audit chain. Each is stored in its entry in place of a tool's name.
const (
	stepBegun    = "scan begun"
	stepScanned  = "scan ended"
	stepPacket   = "packet made"
	stepExported = "packet exported"
	stepPlanned  = "tickets planned"
	stepApproved = "tickets approved"
	stepFiling   = "filing begun"
	stepFiled    = "filing ended"
	stepTicket   = "ticket filed"
	stepAccepted = "risk accepted"
	stepRevoked  = "acceptance revoked"
)

var allSteps = []string{
	stepBegun, stepScanned, stepPacket, stepExported, stepPlanned, stepApproved, stepFiling, stepFiled, stepTicket,
	stepAccepted, stepRevoked,
}

// An event is the data of a step's entry on the audit chain. Fields are only ever added.
type event struct {
	Repo  string `json:"repo"`
	RunID string `json:"runId,omitempty"`
	// Files holds the SHA-256 of each file written, by its path in the output folder.
	Files map[string]string `json:"files,omitempty"`
	// InState says that the output folder was the one under DRAWBRIDGE_HOME.
	InState  bool     `json:"inStateFolder,omitzero"`
	Commands []string `json:"commands,omitempty"`
	Error    string   `json:"error,omitempty"`

	PlanID    string         `json:"planId,omitempty"`
	Approval  *Approval      `json:"approval,omitempty"`
	Issue     *tickets.Issue `json:"issue,omitempty"`
	Execution *Execution     `json:"execution,omitempty"`

	FindingID  string               `json:"findingId,omitempty"`
	Acceptance *scanners.Acceptance `json:"acceptance,omitempty"`

	entry audit.Entry // the entry that the event was read from
}

// record appends a step of this repository to the audit chain.
func (r *Repo) record(step string, e event) error {
	e.Repo = r.recordedPath()
	_, err := r.audit.Append(audit.KindEvidence, step, e)
	return err
}

// recordedPath returns the repository's path as the audit chain holds it.
func (r *Repo) recordedPath() string { return strings.ToValidUTF8(r.place.Path, "\uFFFD") }

// isOwn reports whether an event is about this repository.
func (r *Repo) isOwn(e event) bool { return e.Repo == r.recordedPath() }

// events returns the latest events of the given steps that keep accepts, at most limit of them, oldest first. Only
// entries that contain the text mention are parsed.
func (s *Service) events(mention string, limit int, keep func(event) bool, steps ...string) ([]event, error) {
	parsed := map[int64]event{}
	entries, err := audit.Mentioning(audit.Dir(s.policy.Home), mention, limit, func(entry audit.Entry) bool {
		if entry.Kind != audit.KindEvidence || !slices.Contains(steps, entry.Tool) {
			return false
		}
		e := event{entry: entry}
		if json.Unmarshal(entry.Data, &e) != nil {
			return false
		}
		parsed[entry.Seq] = e
		return keep(e)
	})
	var found []event
	for _, entry := range entries {
		found = append(found, parsed[entry.Seq])
	}
	return found, err
}

// lastRunEvent returns this repository's latest event of the given steps for a run, or nil if there is none.
func (r *Repo) lastRunEvent(runID string, steps ...string) (*event, error) {
	found, err := r.events(runID, 1, func(e event) bool { return r.isOwn(e) && e.RunID == runID }, steps...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// lastPlanEvent returns this repository's latest event of the given steps for a plan, or nil if there is none.
func (r *Repo) lastPlanEvent(planID string, steps ...string) (*event, error) {
	found, err := r.events(planID, 1, func(e event) bool { return r.isOwn(e) && e.PlanID == planID }, steps...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}
