// Package scanners runs gitleaks, npm audit, osv-scanner and checkov on a repository, and returns their findings in
// one shape. Start with List, which picks the files, and Set.Run, which scans them.
//
// No scanner sees the repository. Each gets copies of the files that it checks, read under the policy, so that no
// config in the repository can steer it.
//
// Reports and manifests are read with encoding/json, because it keeps the other fields when one has an unexpected type.
package scanners

import (
	"context"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The scanners.
const (
	Gitleaks = "gitleaks"
	NpmAudit = "npm-audit"
	OSV      = "osv-scanner"
	Checkov  = "checkov"
)

// Options are the choices for one scan.
type Options struct {
	// History has the commits searched for secrets too.
	History bool
	// Offline keeps package names from being sent out.
	Offline bool
	// Progress is called at each step, from any goroutine. It must not be nil.
	Progress func(message string)
}

// A Set runs the scanners under one policy. It is safe for concurrent use. A program that uses one must call
// sandbox.Serve first in its main.
type Set struct {
	policy  *policy.Policy
	outside *sandbox.Scanners // runs the programs that the person installed
	sealed  *sandbox.Fence    // runs drawbridge-finder
}

// New returns a Set for the policy. No process starts until Run is called.
func New(p *policy.Policy) *Set {
	return &Set{policy: p, outside: sandbox.NewScanners(p), sealed: sandbox.NewSealed(p, p.MaxMemory)}
}

// Close ends the finder processes that are still running.
func (s *Set) Close() { s.sealed.Close() }

// A scan is one scanner at work on a tree. It gathers what it finds in its Result.
type scan struct {
	*Set
	*Result
	Options
	tree *Tree
}

// A notStartedError says why a scanner was not started, and which status that gives it.
type notStartedError struct{ status, reason string }

func (u *notStartedError) Error() string { return u.reason }

// allScanners lists the scanners in the order of their results.
var allScanners = []struct {
	name    string
	install string // how to get it, if it is missing
	run     func(*scan, context.Context) error
}{
	{name: Gitleaks, install: "build it together with drawbridge, as the README shows", run: (*scan).secrets},
	{name: NpmAudit, install: commands.Programs["npm"], run: (*scan).npmAudit},
	{name: OSV, install: commands.Programs[OSV], run: (*scan).osv},
	{name: Checkov, install: commands.Programs[Checkov], run: (*scan).checkov},
}

// Run runs all scanners side by side until they end or ctx does, and returns a Result for each. A scanner's failure
// is reported in the Status of its Result.
func (s *Set) Run(ctx context.Context, tree *Tree, options Options) []*Result {
	results := make([]*Result, len(allScanners))
	var running sync.WaitGroup
	for i, scanner := range allScanners {
		result := &Result{Status: Status{Scanner: scanner.name}}
		results[i] = result
		running.Go(func() {
			err := scanner.run(&scan{Set: s, Result: result, Options: options, tree: tree}, ctx)
			result.conclude(ctx, err)
			if result.Status.Status == Missing {
				result.Install = scanner.install
			}
			options.Progress(result.Scanner + ": " + result.Status.Status)
		})
	}
	running.Wait()
	return results
}
