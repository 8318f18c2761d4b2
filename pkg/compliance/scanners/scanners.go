// Package scanners checks a repository's secrets, dependencies and infrastructure, and returns the findings in one
// shape. Start with List, which picks the files, and Set.Run, which scans them.
//
// No scanner sees the repository. Each gets copies of the files that it checks, read under the policy, so that no
// config in the repository can steer it.
//
// Reports and manifests are read with encoding/json, because it keeps the other fields when one has an unexpected type.
package scanners

import (
	"context"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The scanners.
const (
	Gitleaks = "gitleaks"
	Scalibr  = "osv-scalibr"
	Compose  = "compose"
	Checkov  = "checkov"
	Trivy    = "trivy"
)

// The first release checked dependencies with these two. Stored runs name them, and the ids of findings are still made
// from their names, so that no ticket is filed twice.
const (
	FormerNpmAudit = "npm-audit"
	FormerOSV      = "osv-scanner"
)

// The kinds of finding.
const (
	Secret         = "secret"
	Vulnerability  = "vulnerability"
	Infrastructure = "infrastructure"
	Code           = "code"
)

// KindOf returns the kind of finding that a scanner reports, or "" if its report was taken in.
func KindOf(scanner string) string {
	switch scanner {
	case Gitleaks:
		return Secret
	case Scalibr, FormerNpmAudit, FormerOSV:
		return Vulnerability
	case Compose, Checkov, Trivy:
		return Infrastructure
	}
	return ""
}

// Options are the choices for one scan.
type Options struct {
	// History has the commits searched for secrets too.
	History bool
	// Offline keeps advisories from being fetched.
	Offline bool
	// MayFetch returns why advisories may not be fetched from an address, or nil. It asks the person only if mayAsk is
	// set.
	MayFetch func(address string, mayAsk bool) error
	// Reports are those of other scanners, whose findings are taken in.
	Reports []SARIF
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
	{name: Gitleaks, install: buildFinder, run: (*scan).secrets},
	{name: Scalibr, install: buildFinder, run: (*scan).dependencies},
	{name: Compose, run: (*scan).compose},
	{name: Checkov, install: commands.Programs[Checkov], run: checkovScanner.scan},
	{name: Trivy, install: commands.Programs[Trivy], run: trivyScanner.scan},
}

const buildFinder = "build it together with drawbridge, as the README shows"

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
	named := func(name string) *Result {
		return results[slices.IndexFunc(results, func(r *Result) bool { return r.Scanner == name })]
	}
	excuseMissing(tree, named(Checkov), named(Trivy))
	for _, taken := range takeIn(tree, options.Reports) {
		taken.conclude(ctx, nil)
		results = append(results, taken)
	}
	return results
}
