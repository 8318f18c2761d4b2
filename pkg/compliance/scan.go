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
	// History has the commits searched for secrets too, and Offline keeps advisories from being fetched.
	History, Offline bool
	// Minutes is the time limit. Zero means 10.
	Minutes float64
	// Reports are those of other scanners, whose findings are taken in.
	Reports []scanners.SARIF
	// Baseline, if set, is the run with which findings are compared, in place of the previous one.
	Baseline *Run
	// ByThePerson says that the scan is a command of the person's, and so may fetch advisories whatever the policy
	// says.
	ByThePerson bool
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
	asking, stopAsking := beforeDeadline(ctx, noTimeout)
	defer stopAsking()
	forScanners := scanners.Options{
		History: options.History, Offline: options.Offline, Reports: options.Reports, MayFetch: r.hostCheck(asking),
	}
	if options.ByThePerson {
		forScanners.MayFetch = func(string, bool) error { return nil }
	}
	j, err := r.startJob(r.runMarker(run.ID), func(ctx context.Context, j *job) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		forScanners.Progress = j.setActivity
		if err := r.scan(ctx, run, options.Baseline, scope, forScanners); err != nil {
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
func (r *Repo) scan(ctx context.Context, run, baseline *Run, scope scanners.Scope, options scanners.Options) error {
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
	accepted, err := r.AcceptedRisks()
	if err != nil {
		return err
	}
	run.gather(results, accepted)
	run.conclude(results, hoursIn(r.policy.Settings), cmp.Or(baseline, previous), previous)
	if err := r.updateLedger(ctx, func(l *ledger) { l.noteFixed(run, cmp.Or(baseline, previous)) }); err != nil {
		return err
	}
	return r.storeRun(run, results)
}

// An evidenceFile is what a run keeps of one scanner's work.
type evidenceFile struct {
	Version int `json:"v"`
	scanners.Status
	Report any                       `json:"report"`
	Passes map[string]*scanners.Pass `json:"passes,omitempty"`
}

// storeRun writes a run's result and evidence, and records its end on the audit chain.
func (r *Repo) storeRun(run *Run, results []*scanners.Result) error {
	written := files{resultFile: encode(run), sbomFile: run.sbom(results)}
	var commandLines []string
	for _, result := range results {
		evidence := evidenceFile{
			Version: formatVersion,
			Status:  result.Status,
			Report:  result.Evidence,
			Passes:  result.Passes,
		}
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
			Network: "No scanner has the network, and no package's name is sent out. " +
				"Unless the scan is offline, whole databases of advisories may be downloaded.",
		},
	}
}

// gather takes the scanners' statuses, and their findings with each fault once, mapped to controls and sorted.
func (run *Run) gather(results []*scanners.Result, accepted map[string]scanners.Acceptance) {
	mapper := controls.Mapper{}
	for _, result := range results {
		run.Statuses = append(run.Statuses, result.Status)
		for i := range result.Findings {
			mapper.Apply(&result.Findings[i])
		}
	}
	run.Findings = scanners.Merge(results, func(f scanners.Finding) string { return mapper.Topic(f).Name })
	run.applyAcceptances(accepted)
	// The sort is stable, because each scanner's findings are in the order of their places already.
	slices.SortStableFunc(run.Findings, func(a, b scanners.Finding) int { return listingRank(a) - listingRank(b) })
}

// conclude works out the run's figures, its changes since compared, and its controls' history since previous. Either
// run may be nil.
func (run *Run) conclude(results []*scanners.Result, hours Hours, compared, previous *Run) {
	run.Complete = slices.ContainsFunc(run.Statuses, scanners.Status.Ran) &&
		!slices.ContainsFunc(run.Statuses, scanners.Status.LeftUnchecked)
	run.Changes = run.changesSince(compared)
	run.Coverage = controls.Mapper{}.Cover(run.Findings, run.Changes.NotRechecked, results)
	earlier := cmp.Or(previous, compared, &Run{})
	run.Coverage.Continue(earlier.Coverage, earlier.moment(), run.moment())
	run.ROI = hours.estimate(run.Standing())
	run.Ended = time.Now().UTC()
}

func (run *Run) moment() controls.Moment { return controls.Moment{RunID: run.ID, Time: run.Started} }

// listingRank orders findings worst first, with the waived ones after all the others.
func listingRank(f scanners.Finding) int {
	if f.Waiver != "" {
		return len(scanners.Severities) + scanners.Rank(f.Severity)
	}
	return scanners.Rank(f.Severity)
}
