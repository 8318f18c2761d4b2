package compliance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
)

const resultFile = "scan_result.json"

func runFolder(id string) string { return "runs/" + id }

// A Run is a scan_result.json. Fields are only ever added.
type Run struct {
	Version  int               `json:"v"`
	ID       string            `json:"runId"`
	Started  time.Time         `json:"started"`
	Ended    time.Time         `json:"ended"`
	Complete bool              `json:"complete"`
	Notice   string            `json:"notice"`
	Statuses []scanners.Status `json:"scannerStatuses"`
	Coverage controls.Coverage `json:"controlCoverage"`
	ROI      ROI               `json:"roiEstimate"`
	Manifest Manifest          `json:"manifest"`
	Changes  Changes           `json:"changes"`
	// Findings come worst first, and the waived ones last.
	Findings []scanners.Finding `json:"findings"`

	folder string
	seal   *event
}

// ROI is an estimate of the work that finding and writing up the findings by hand would take.
type ROI struct {
	Conservative float64 `json:"hoursSavedConservative"`
	Likely       float64 `json:"hoursSavedLikely"`
	Each         Hours   `json:"hoursPerFinding"`
}

// A Manifest says what was scanned, and under what rules.
type Manifest struct {
	Repository string `json:"repository"`
	Commit     string `json:"commit,omitempty"`
	Drawbridge string `json:"drawbridgeVersion"`
	OS         string `json:"os"`
	History    bool   `json:"history"`
	Offline    bool   `json:"offline"`
	scanners.Scope
	Policy Rules `json:"policy"`
}

// Rules are the part of the policy that bears on a scan.
type Rules struct {
	Execution       string                      `json:"execution"`
	Network         string                      `json:"network"`
	Sandbox         string                      `json:"sandbox"`
	DeniedPaths     []string                    `json:"deniedPaths,omitempty"`
	AllowedCommands map[string]commands.Command `json:"allowedCommands,omitempty"`
}

// Changes are against the run before. With no Since there was none that could be read.
type Changes struct {
	Since string             `json:"since,omitempty"`
	New   []string           `json:"new"`
	Fixed []scanners.Finding `json:"fixed"`
	// NotRechecked are earlier findings where this run did not look. The next run is compared with them too.
	NotRechecked []scanners.Finding `json:"notRechecked"`
}

// Standing gives the findings that are not waived.
func (run *Run) Standing() []scanners.Finding {
	if i := slices.IndexFunc(run.Findings, func(f scanners.Finding) bool { return f.Waiver != "" }); i >= 0 {
		return run.Findings[:i]
	}
	return run.Findings
}

// runIDs come oldest first.
func (r *Repo) runIDs() (ids []string) {
	entries, _ := os.ReadDir(r.marker("")) // there is none before the first scan
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// ErrNoRun is wrapped by the error for a repository that has not been scanned.
var ErrNoRun = errors.New("there is no scan")

// pick takes no id for the latest.
func (r *Repo) pick(id string) (string, error) {
	ids := r.runIDs()
	switch id = strings.ToLower(strings.TrimSpace(id)); {
	case len(ids) == 0:
		return "", fmt.Errorf("%w of %s yet; compliance_scan_repo makes one", ErrNoRun, r.place.Path)
	case id == "" || id == "latest":
		return ids[len(ids)-1], nil
	case !slices.Contains(ids, id):
		return "", fmt.Errorf(
			"this repository has no run %q; its latest are %s",
			id,
			strings.Join(ids[max(len(ids)-3, 0):], ", "),
		)
	}
	return id, nil
}

// Run gives a finished run, checked against the audit chain.
func (r *Repo) Run(ctx context.Context, id string) (*Run, error) {
	id, err := r.pick(id)
	if err != nil {
		return nil, err
	} else if r.running(ctx, r.marker(id), 0, nil) != "" {
		return nil, fmt.Errorf("run %s has not ended; compliance_get_run waits for it", id)
	}
	return r.load(id)
}

var errUnfinished = errors.New("has no result")

func (r *Repo) load(id string) (*Run, error) {
	seal, err := r.lastEvent(id, stepScanned)
	switch {
	case err != nil:
		return nil, err
	case seal == nil:
		return nil, fmt.Errorf(
			"run %s %w on the audit chain, as when its process ends first; scan again",
			id,
			errUnfinished,
		)
	case seal.Error != "":
		return nil, fmt.Errorf("run %s %w: %s", id, errUnfinished, seal.Error)
	}
	run := &Run{seal: seal, folder: filepath.Join(r.folder(seal.InState), "runs", id)}
	data, err := r.read(seal, runFolder(id)+"/"+resultFile)
	if err == nil {
		err = decode(data, run)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; scan again", err)
	}
	return run, nil
}

// whole gives all the files of a run, and fails if any has been changed.
func (r *Repo) whole(ctx context.Context, id string) (*Run, files, error) {
	run, err := r.Run(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	all := files{}
	for name := range run.seal.Files {
		if all[strings.TrimPrefix(name, runFolder(run.ID)+"/")], err = r.read(run.seal, name); err != nil {
			return nil, nil, fmt.Errorf("%w; scan again", err)
		}
	}
	return run, all, nil
}

// before gives the last run that ended before this one began, or nil if that cannot be trusted.
func (r *Repo) before(id string) *Run {
	for _, earlier := range slices.Backward(r.runIDs()) {
		if earlier < id {
			if run, err := r.load(earlier); !errors.Is(err, errUnfinished) {
				return run
			}
		}
	}
	return nil
}
