package compliance

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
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
	Include, Exclude []string
	History, Offline bool
	// Minutes is the time limit. Zero is 10.
	Minutes float64
}

// Scan gives the report, or if ctx is about to end first, says that the scan goes on.
func (r *Repo) Scan(ctx context.Context, options ScanOptions, progress Progress) (Report, error) {
	const usualMinutes, mostMinutes = 10, 600
	if inRange := options.Minutes >= 0 && options.Minutes <= mostMinutes; !inRange {
		return Report{}, fmt.Errorf("maxMinutes must be from 0 to %d", mostMinutes)
	}
	scope, err := scanners.NewScope(r.place.Path, options.Include, options.Exclude)
	if err != nil {
		return Report{}, err
	}
	now := time.Now().UTC()
	run := &Run{
		Version: format,
		ID:      strings.Replace(now.Format("20060102-150405.000-"), ".", "", 1) + strings.ToLower(rand.Text()[:4]),
		Started: now,
		Notice:  Notice,
	}
	j, err := r.begin(r.marker(run.ID), func(ctx context.Context, j *job) error {
		limited, cancel := context.WithTimeout(
			ctx,
			time.Duration(cmp.Or(options.Minutes, usualMinutes)*float64(time.Minute)),
		)
		defer cancel()
		err := r.scan(
			limited,
			run,
			scope,
			scanners.Options{History: options.History, Offline: options.Offline, Progress: j.tell},
		)
		if err != nil {
			err = errors.Join(err, r.record(stepScanned, event{RunID: run.ID, Error: redact.String(err.Error())}))
		}
		return err
	})
	switch {
	case err != nil:
		return Report{}, err
	case j.await(ctx, forever, progress):
	case errors.Is(ctx.Err(), context.Canceled):
		j.stop()
		return Report{}, ctx.Err()
	default:
		return stillRunning(run.ID, j.latest()), nil
	}
	if j.err != nil { // the caller is told, so it need not stand as the latest run
		return Report{}, errors.Join(j.err, os.RemoveAll(r.marker(run.ID)))
	}
	return run.report(Page{}), nil
}

// marker is a lock file that lists a run, where no tool can add or remove one.
func (r *Repo) marker(runID string) string { return filepath.Join(r.state, "runs", runID) }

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
	var aside sync.WaitGroup
	aside.Go(func() {
		if git := scanners.AskGit(ctx, r.policy, r.place.Path); git != nil {
			run.Manifest.Commit = git.Commit
		}
		previous = r.before(run.ID)
	})
	results := r.scanners.Run(ctx, tree, options)
	if aside.Wait(); errors.Is(ctx.Err(), context.Canceled) {
		return errors.New("it was stopped before it ended")
	}
	written, commands := files{}, []string{}
	for _, result := range results {
		run.Findings, run.Statuses = append(run.Findings, result.Findings...), append(run.Statuses, result.Status)
		written["evidence/"+result.Scanner+".json"] = encode(struct {
			Version int `json:"v"`
			scanners.Status
			Report any `json:"report"`
		}{format, result.Status, result.Evidence})
		for _, started := range result.Started {
			commands = append(commands, started.Line)
		}
	}
	run.conclude(hoursIn(r.policy.Settings), previous)
	written[resultFile] = encode(run)
	slices.Sort(commands)
	folder, err := r.publish(
		stepScanned,
		event{RunID: run.ID, Commands: slices.Compact(commands)},
		written.under(runFolder(run.ID)),
	)
	run.folder = filepath.Join(folder, "runs", run.ID)
	return err
}

func (r *Repo) manifest(scope scanners.Scope, options scanners.Options) Manifest {
	return Manifest{
		Repository: filepath.Base(
			r.place.Path,
		),
		Drawbridge: version.Version,
		OS:         runtime.GOOS + "/" + runtime.GOARCH,
		Scope:      scope,
		History:    options.History,
		Offline:    options.Offline,
		Policy: Rules{
			Sandbox:         r.policy.Sandbox,
			DeniedPaths:     r.policy.DeniedPaths,
			AllowedCommands: commands.All(),
			Execution:       "Scanners start from a fixed list, with no shell, and get copies of the files that they check.",
			Network:         "Unless the scan is offline, npm audit and osv-scanner send package names and versions out, whatever NETWORK says.",
		},
	}
}

func (run *Run) conclude(hours Hours, previous *Run) {
	const likelyFactor = 1.8
	mapper := controls.Mapper{}
	for i := range run.Findings {
		mapper.Apply(&run.Findings[i])
	}
	// Each scanner's are in order already.
	slices.SortStableFunc(run.Findings, func(a, b scanners.Finding) int {
		return cmp.Or(min(len(a.Waiver), 1)-min(len(b.Waiver), 1), scanners.Rank(a.Severity)-scanners.Rank(b.Severity))
	})
	run.Complete = slices.ContainsFunc(run.Statuses, scanners.Status.Ran) && !slices.ContainsFunc(run.Statuses, isShort)
	run.Coverage = mapper.Cover(run.Standing(), run.Statuses)
	each := map[string]float64{
		controls.Secret:         hours.Secret,
		controls.Vulnerability:  hours.Vulnerability,
		controls.Infrastructure: hours.Infrastructure,
	}
	var saved float64
	for _, f := range run.Standing() {
		saved += each[controls.Kinds[f.Scanner]]
	}
	run.ROI = ROI{math.Round(saved*100) / 100, math.Round(saved*likelyFactor*100) / 100, hours}
	run.Changes, run.Ended = run.changesSince(previous), time.Now().UTC()
}

func isShort(s scanners.Status) bool {
	return s.Status != scanners.OK && s.Status != scanners.NotApplicable
}
