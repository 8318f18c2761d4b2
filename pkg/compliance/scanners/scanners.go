// Package scanners runs gitleaks, npm audit, osv-scanner and checkov on a repository, and gives their findings one shape.
//
// No scanner sees the repository. Each gets copies of the files that it checks, read under the policy, so no config there can steer it.
package scanners

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The scanners.
const (
	Gitleaks = "gitleaks"
	NpmAudit = "npm-audit"
	OSV      = "osv-scanner"
	Checkov  = "checkov"
)

// Severities are in falling order.
var Severities = []string{"critical", "high", "medium", "low", "info"}

// Rank is 0 for the worst severity, and -1 for none.
func Rank(severity string) int { return slices.Index(Severities, severity) }

// A Finding holds no secret. It is stored in runs, so fields are only ever added.
type Finding struct {
	// ID depends on neither the line nor the checkout's path.
	ID       string `json:"id"`
	Scanner  string `json:"scanner"`
	Rule     string `json:"rule"`
	Severity string `json:"severity"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Title    string `json:"title"`
	// Subject is the resource, or the package and its versions.
	Subject  string   `json:"subject,omitempty"`
	Controls []string `json:"controls"`
	// Commit is set for a secret that is only in the history.
	Commit string `json:"commit,omitempty"`
	// Waiver says what in the repository waives it.
	Waiver  string   `json:"waivedBy,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	CWEs    []string `json:"cwes,omitempty"`

	// identity tells it from others of its rule in its file.
	identity string
}

// An Upgrade closes a vulnerability. With no Version, an update within the declared range does.
type Upgrade struct {
	Package string `json:"package"`
	Version string `json:"version,omitempty"`
	Major   bool   `json:"major,omitzero"`
}

// How a scanner's run went. Only OK and NotApplicable leave a scan complete.
const (
	OK            = "ok"
	NotApplicable = "not applicable"
	Partial       = "partial"
	Missing       = "missing"
	Failed        = "failed"
	TimedOut      = "timed out"
	Skipped       = "skipped"
)

// A Status says what one scanner did and did not check.
type Status struct {
	Scanner string `json:"scanner"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Install string `json:"install,omitempty"`
	Version string `json:"version,omitempty"`
	Checked int    `json:"filesChecked"`
	// PassedOver counts binary files, links, and the files that gitleaks's own rules leave out.
	PassedOver int       `json:"filesPassedOver,omitzero"`
	Gaps       []Gap     `json:"notChecked,omitempty"`
	Started    []Started `json:"started,omitempty"`
}

// Ran reports whether the scanner gave a verdict on anything.
func (s Status) Ran() bool { return s.Status == OK || s.Status == Partial }

// A Gap is something that should have been checked, and was not.
type Gap struct {
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
	// ByAll says that no scanner saw it.
	ByAll bool `json:"byAll,omitzero"`
}

// Started is a command that was run.
type Started struct {
	commands.Command
	For      string `json:"for,omitempty"`
	Sandbox  string `json:"sandbox"`
	ExitCode int    `json:"exitCode"`
}

// A Result is one scanner's. Evidence is its report, less all that quotes a file.
type Result struct {
	Status
	Findings []Finding
	Evidence any

	mu sync.Mutex
}

const (
	longestText  = 300
	mostFindings = 100_000
)

// tidy makes a scanner's or a repository's words fit to keep.
func tidy(words string) string {
	return reply.Clip(
		redact.String(
			strings.Join(strings.Fields(strings.ToValidUTF8(reply.Prefix(words, 10*longestText), "\uFFFD")), " "),
		),
		longestText,
	)
}

func tidyPath(rel string) string { return redact.String(strings.ToValidUTF8(rel, "\uFFFD")) }

func (r *Result) gap(file string, reason any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Gaps = append(r.Gaps, Gap{File: tidyPath(file), Reason: tidy(fmt.Sprint(reason))})
}

// Options are the choices for one scan.
type Options struct {
	History, Offline bool
	// Progress is told of each step, from any goroutine.
	Progress func(message string)
}

// A Set is safe for concurrent use. A program that uses one calls sandbox.Serve first in its main.
type Set struct {
	policy  *policy.Policy
	outside *sandbox.Scanners
	sealed  *sandbox.Fence
}

// New starts nothing.
func New(p *policy.Policy) *Set {
	return &Set{p, sandbox.NewScanners(p), sandbox.NewSealed(p, p.MaxMemory)}
}

// Close ends what still runs.
func (s *Set) Close() { s.sealed.Close() }

// A scan is one scanner at work on a tree.
type scan struct {
	*Set
	*Result
	Options
	tree *Tree
}

// An unrun error is why a scanner was not started.
type unrun struct{ status, reason string }

func (u *unrun) Error() string { return u.reason }

var table = []struct {
	name, install string
	run           func(*scan, context.Context) error
}{
	{Gitleaks, "build it together with drawbridge, as the README shows", (*scan).secrets},
	{NpmAudit, commands.Programs["npm"], (*scan).npmAudit},
	{OSV, commands.Programs[OSV], (*scan).osv},
	{Checkov, commands.Programs[Checkov], (*scan).checkov},
}

// Run runs all side by side, until they end or ctx does.
func (s *Set) Run(ctx context.Context, tree *Tree, options Options) []*Result {
	results := make([]*Result, len(table))
	var all sync.WaitGroup
	for i, scanner := range table {
		r := &Result{Status: Status{Scanner: scanner.name}}
		results[i] = r
		all.Go(func() {
			r.conclude(ctx, scanner.run(&scan{s, r, options, tree}, ctx))
			if r.Status.Status == Missing {
				r.Install = scanner.install
			}
			options.Progress(r.Scanner + ": " + r.Status.Status)
		})
	}
	all.Wait()
	return results
}

func (r *Result) conclude(ctx context.Context, err error) {
	r.identify()
	slices.SortFunc(r.Gaps, func(a, b Gap) int {
		return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Reason, b.Reason))
	})
	r.Gaps = slices.Compact(r.Gaps)
	status := &r.Status
	switch why, isUnrun := errors.AsType[*unrun](err); {
	case isUnrun:
		status.Status, r.Reason = why.status, why.reason
	case ctx.Err() != nil && (err != nil || r.Gaps != nil):
		status.Status, r.Reason = TimedOut, "it was stopped at the time limit; raise maxMinutes"
	case err != nil:
		status.Status, r.Reason = Failed, tidy(err.Error())
	case r.Gaps != nil && r.Checked == 0:
		status.Status, r.Reason = Failed, "it could not check anything"
	case r.Gaps != nil:
		status.Status, r.Reason = Partial, "it could not check everything"
	case r.Checked == 0:
		status.Status, r.Reason = NotApplicable, "there is no file of the kinds that it checks"
	default:
		status.Status = OK
	}
}

// identify gives each finding its id. Those that nothing else tells apart are numbered in the order of their lines.
func (r *Result) identify() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(
			strings.Compare(a.File, b.File),
			cmp.Compare(min(len(a.Commit), 1), min(len(b.Commit), 1)),
			a.Line-b.Line,
			strings.Compare(a.Rule, b.Rule),
			strings.Compare(a.identity, b.identity),
		)
	})
	if len(r.Findings) > mostFindings {
		r.Findings = r.Findings[:mostFindings]
		r.gap("", "it stopped at 100,000 findings; narrow the scan with includePaths or excludePaths")
	}
	seen := map[string]int{}
	for i := range r.Findings {
		f := &r.Findings[i]
		key := fmt.Sprintf("%q %q %q %q", r.Scanner, f.Rule, f.File, f.identity)
		f.ID = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s %d", key, seen[key])))
		seen[key]++
		f.Scanner, f.File, f.Rule, f.Title, f.Subject, f.Line = r.Scanner, tidyPath(
			f.File,
		), tidy(
			f.Rule,
		), tidy(
			f.Title,
		), tidy(
			f.Subject,
		), max(
			f.Line,
			1,
		)
	}
}
