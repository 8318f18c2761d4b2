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

// runFolder returns the path of a run's files in the output folder.
func runFolder(id string) string { return "runs/" + id }

// A Run is the whole result of one scan, as scan_result.json holds it. Fields are only ever added.
type Run struct {
	Version int       `json:"v"`
	ID      string    `json:"runId"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Complete says that at least one scanner ran, and that none left anything unchecked.
	Complete bool              `json:"complete"`
	Notice   string            `json:"notice"`
	Statuses []scanners.Status `json:"scannerStatuses"`
	Coverage controls.Coverage `json:"controlCoverage"`
	ROI      ROI               `json:"roiEstimate"`
	Manifest Manifest          `json:"manifest"`
	Changes  Changes           `json:"changes"`
	// Findings come worst first, and the waived ones last.
	Findings []scanners.Finding `json:"findings"`

	folder   string // where the run's files are
	endEvent *event // the event that holds their hashes; loadRun sets it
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

// Changes compare a run with the previous one.
type Changes struct {
	// Since is the id of the previous run, or of the baseline. It is empty if there was no run that could be read.
	Since string `json:"since,omitempty"`
	// New holds the ids of the findings that stand, and did not in that run.
	New   []string           `json:"new"`
	Fixed []scanners.Finding `json:"fixed"`
	// NotRechecked are earlier findings where this run did not look. The next run is compared with them too.
	NotRechecked []scanners.Finding `json:"notRechecked"`
}

// Standing returns the findings that are not waived, worst first.
func (run *Run) Standing() []scanners.Finding {
	if i := slices.IndexFunc(run.Findings, func(f scanners.Finding) bool { return f.Waiver != "" }); i >= 0 {
		return run.Findings[:i]
	}
	return run.Findings
}

func (run *Run) waivedCount() int { return len(run.Findings) - len(run.Standing()) }

// runMarker returns the path of a run's lock file. The markers are also the list of runs, since no tool can add or
// remove one.
func (r *Repo) runMarker(runID string) string { return filepath.Join(r.stateDir, "runs", runID) }

// runIDs returns the ids of the repository's runs, oldest first.
func (r *Repo) runIDs() (ids []string) {
	entries, _ := os.ReadDir(r.runMarker("")) // The folder is missing before the first scan.
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// ErrNoRun is wrapped by the error for a repository that has not been scanned.
var ErrNoRun = errors.New("there is no scan")

// resolveRunID returns the id of the run that a caller named. "" and "latest" name the latest run.
func (r *Repo) resolveRunID(typed string) (string, error) {
	id := normalize(typed)
	ids := r.runIDs()
	switch {
	case len(ids) == 0:
		return "", fmt.Errorf("%w of %s yet; compliance_scan_repo makes one", ErrNoRun, r.place.Path)
	case id == "" || id == "latest":
		return ids[len(ids)-1], nil
	case !slices.Contains(ids, id):
		latest := ids[max(len(ids)-3, 0):]
		return "", fmt.Errorf("this repository has no run %q; its latest are %s", id, strings.Join(latest, ", "))
	}
	return id, nil
}

// Run returns a finished run, checked against the audit chain. An empty id means the latest run.
func (r *Repo) Run(ctx context.Context, id string) (*Run, error) {
	id, err := r.resolveRunID(id)
	if err != nil {
		return nil, err
	}
	if activity := r.awaitJob(ctx, r.runMarker(id), 0, nil); activity != "" {
		return nil, fmt.Errorf("run %s has not ended; compliance_get_run waits for it", id)
	}
	return r.loadRun(id)
}

// errUnfinished is wrapped by the error for a run that failed, or whose process ended first.
var errUnfinished = errors.New("has no result")

// loadRun reads a run's result, and checks it against the audit chain.
func (r *Repo) loadRun(id string) (*Run, error) {
	end, err := r.lastRunEvent(id, stepScanned)
	switch {
	case err != nil:
		return nil, err
	case end == nil:
		const message = "run %s %w on the audit chain, as when its process ends first; scan again"
		return nil, fmt.Errorf(message, id, errUnfinished)
	case end.Error != "":
		return nil, fmt.Errorf("run %s %w: %s", id, errUnfinished, end.Error)
	}
	run := &Run{endEvent: end, folder: filepath.Join(r.outputFolder(end.InState), "runs", id)}
	if err := r.readJSON(end, runFolder(id)+"/"+resultFile, run); err != nil {
		return nil, fmt.Errorf("%w; scan again", err)
	}
	return run, nil
}

// runWithFiles is like Run, but also returns all of the run's files, by their paths in its folder. It fails if any has
// been changed.
func (r *Repo) runWithFiles(ctx context.Context, id string) (*Run, files, error) {
	run, err := r.Run(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	all := files{}
	for name := range run.endEvent.Files {
		data, err := r.read(run.endEvent, name)
		if err != nil {
			return nil, nil, fmt.Errorf("%w; scan again", err)
		}
		all[strings.TrimPrefix(name, runFolder(run.ID)+"/")] = data
	}
	return run, all, nil
}

// previousRun returns the latest finished run that began before the one with this id. It returns nil if there is none,
// or if that run's result has been changed.
func (r *Repo) previousRun(id string) *Run {
	for _, earlier := range slices.Backward(r.runIDs()) {
		if earlier >= id {
			continue
		}
		if run, err := r.loadRun(earlier); !errors.Is(err, errUnfinished) {
			return run
		}
	}
	return nil
}
