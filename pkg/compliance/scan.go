package compliance

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// ScanOptions are the choices for one scan.
type ScanOptions struct {
	// Include and Exclude are paths or globs, as in scanners.Scope.
	Include, Exclude []string
	// History has the commits searched for secrets too, and Offline keeps package names from being sent out.
	History, Offline bool
	// Minutes is the time limit. Zero means 10.
	Minutes float64
}

// Scan runs the scanners, stores the run, and returns the first page of its report. If ctx's deadline comes first, the
// scan goes on and the report says Running; if ctx is cancelled, the scan stops.
func (r *Repo) Scan(ctx context.Context, options ScanOptions, progress Progress) (Report, error) {
	const defaultMinutes, maxMinutes = 10, 600
	if inRange := options.Minutes >= 0 && options.Minutes <= maxMinutes; !inRange {
		return Report{}, fmt.Errorf("maxMinutes must be from 0 to %d", maxMinutes)
	}
	timeout := time.Duration(cmp.Or(options.Minutes, defaultMinutes) * float64(time.Minute))
	scope, err := scanners.NewScope(r.place.Path, options.Include, options.Exclude)
	if err != nil {
		return Report{}, err
	}
	run := newRun()
	j, err := r.startJob(r.runMarker(run.ID), func(ctx context.Context, j *job) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		forScanners := scanners.Options{History: options.History, Offline: options.Offline, Progress: j.setActivity}
		if err := r.scan(ctx, run, scope, forScanners); err != nil {
			return errors.Join(err, r.record(stepScanned, event{RunID: run.ID, Error: redact.String(err.Error())}))
		}
		return nil
	})
	if err != nil {
		return Report{}, err
	}
	hasEnded := j.await(ctx, noTimeout, progress)
	switch {
	case !hasEnded && errors.Is(ctx.Err(), context.Canceled):
		j.stop()
		return Report{}, ctx.Err()
	case !hasEnded:
		return runningReport(run.ID, j.currentActivity()), nil
	case j.err != nil: // The caller gets the error, so the failed run need not stay as the latest.
		return Report{}, errors.Join(j.err, os.RemoveAll(r.runMarker(run.ID)))
	}
	return run.report(Page{}, r.show()), nil
}

// newRun returns a run that starts now. Its id starts with the time to the millisecond, so that ids sort by age.
func newRun() *Run {
	now := time.Now().UTC()
	timestamp := strings.Replace(now.Format("20060102-150405.000"), ".", "", 1)
	id := timestamp + "-" + strings.ToLower(rand.Text()[:4])
	return &Run{Version: formatVersion, ID: id, Started: now, Notice: Notice}
}

// scan does the work of a scan's job: it runs the scanners, fills in the run, and stores it.
func (r *Repo) scan(ctx context.Context, run *Run, scope scanners.Scope, options scanners.Options) error {
	if err := r.record(stepBegun, event{RunID: run.ID}); err != nil {
		return err
	}
	r.prune()
	tree, err := scanners.List(ctx, r.policy, r.place, scope)
	if err != nil {
		return err
	}
	run.Manifest = r.manifest(scope, options)
	var previous *Run
	var meanwhile sync.WaitGroup
	meanwhile.Go(func() {
		if git := scanners.AskGit(ctx, r.policy, r.place.Path); git != nil {
			run.Manifest.Commit = git.Commit
		}
		previous = r.previousRun(run.ID)
	})
	results := r.scanners.Run(ctx, tree, options)
	meanwhile.Wait()
	if errors.Is(ctx.Err(), context.Canceled) {
		return errors.New("it was stopped before it ended")
	}
	for _, result := range results {
		run.Findings = append(run.Findings, result.Findings...)
		run.Statuses = append(run.Statuses, result.Status)
	}
	run.conclude(hoursIn(r.policy.Settings), previous)
	return r.storeRun(run, results)
}

// An evidenceFile is what a run keeps of one scanner's work.
type evidenceFile struct {
	Version int `json:"v"`
	scanners.Status
	Report any `json:"report"`
}

// storeRun writes a run's result and evidence, and records its end on the audit chain.
func (r *Repo) storeRun(run *Run, results []*scanners.Result) error {
	written := files{resultFile: encode(run)}
	var commandLines []string
	for _, result := range results {
		evidence := evidenceFile{Version: formatVersion, Status: result.Status, Report: result.Evidence}
		written["evidence/"+result.Scanner+".json"] = encode(evidence)
		for _, started := range result.Started {
			commandLines = append(commandLines, started.Line)
		}
	}
	slices.Sort(commandLines)
	end := event{RunID: run.ID, Commands: slices.Compact(commandLines)}
	output, err := r.publish(stepScanned, end, written.under(runFolder(run.ID)))
	run.folder = filepath.Join(output, "runs", run.ID)
	return err
}

// manifest describes a scan that is about to run. The commit is filled in later.
func (r *Repo) manifest(scope scanners.Scope, options scanners.Options) Manifest {
	return Manifest{
		Repository: filepath.Base(r.place.Path),
		Drawbridge: version.Version,
		OS:         runtime.GOOS + "/" + runtime.GOARCH,
		Scope:      scope,
		History:    options.History,
		Offline:    options.Offline,
		Policy: Rules{
			Sandbox:         r.policy.Sandbox,
			DeniedPaths:     r.policy.DeniedPaths,
			AllowedCommands: commands.All(),
			Execution: "Scanners start from a fixed list, with no shell, " +
				"and get copies of the files that they check.",
			Network: "Unless the scan is offline, npm audit and osv-scanner send package names and versions out, " +
				"whatever NETWORK says.",
		},
	}
}

// conclude maps the run's findings to controls, sorts them, and works out the figures and the changes since the
// previous run, which may be nil.
func (run *Run) conclude(hours Hours, previous *Run) {
	mapper := controls.Mapper{}
	for i := range run.Findings {
		mapper.Apply(&run.Findings[i])
	}
	// The sort is stable, because each scanner's findings are in the order of their places already.
	slices.SortStableFunc(run.Findings, func(a, b scanners.Finding) int { return listingRank(a) - listingRank(b) })
	run.Complete = slices.ContainsFunc(run.Statuses, scanners.Status.Ran) &&
		!slices.ContainsFunc(run.Statuses, scanners.Status.LeftUnchecked)
	run.Coverage = mapper.Cover(run.Standing(), run.Statuses)
	run.ROI = hours.estimate(run.Standing())
	run.Changes = run.changesSince(previous)
	run.Ended = time.Now().UTC()
}

// listingRank orders findings worst first, with the waived ones after all the others.
func listingRank(f scanners.Finding) int {
	if f.Waiver != "" {
		return len(scanners.Severities) + scanners.Rank(f.Severity)
	}
	return scanners.Rank(f.Severity)
}
