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
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/advisories"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
)

// How a scanner's run went. Only the first three leave a scan complete.
const (
	OK            = "ok"
	NotApplicable = "not applicable"
	NotNeeded     = "not needed"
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
	// VerdictOf is when the scanner last ran, if it was not started again because its files are the same.
	VerdictOf time.Time `json:"verdictOf,omitzero"`
	// TakenFrom names the reports of a scanner that Drawbridge did not run.
	TakenFrom []string `json:"takenFrom,omitempty"`
	// Databases are those that packages were matched against. Unregistered counts the packages that come from no
	// registry, and so are in no database.
	Databases    []advisories.Database `json:"advisories,omitempty"`
	Unregistered int                   `json:"packagesFromNoRegistry,omitzero"`
}

// Ran reports whether the scanner gave a verdict on anything.
func (s Status) Ran() bool { return s.Status == OK || s.Status == Partial }

// LeftUnchecked reports whether the scanner failed to check something that it should have.
func (s Status) LeftUnchecked() bool {
	return !slices.Contains([]string{OK, NotApplicable, NotNeeded}, s.Status)
}

// A Gap is something that should have been checked, and was not.
type Gap struct {
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
	// ByAll says that no scanner saw it.
	ByAll bool `json:"byAll,omitzero"`
}

// Describe returns the reason, after the file's name if there is one.
func (g Gap) Describe() string { return strings.TrimPrefix(g.File+": "+g.Reason, ": ") }

// Started records a command that a scanner ran.
type Started struct {
	commands.Command
	Sandbox  string `json:"sandbox"`
	ExitCode int    `json:"exitCode"`
}

// A Result is the outcome of one scanner.
type Result struct {
	Status
	Findings []Finding
	// Passes are the checks that something has passed, by their rules.
	Passes map[string]*Pass
	// Components are the packages that the scanner has listed.
	Components []Component
	// Evidence is the scanner's own report, without the parts that quote a file.
	Evidence any

	mu sync.Mutex // guards the fields while a scanner works in several goroutines
}

// A Pass is a check, with what has passed it. Count may be more than the number of Resources, as for a lockfile's
// packages.
type Pass struct {
	Title     string   `json:"title"`
	Count     int      `json:"count"`
	Resources []string `json:"resources"`
}

// addPass records that a resource, which stands for count things, has passed the check with a rule and a title.
func (r *Result) addPass(rule, title, resource string, count int) {
	if r.Passes == nil {
		r.Passes = map[string]*Pass{}
	}
	rule = cleanText(rule)
	if r.Passes[rule] == nil {
		r.Passes[rule] = &Pass{Title: cleanText(title)}
	}
	r.Passes[rule].Count += count
	r.Passes[rule].Resources = append(r.Passes[rule].Resources, cleanText(resource))
}

// addGap records that a file was not checked, or with no file that something else was not. The reason is a string or
// an error.
func (r *Result) addGap(file string, reason any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Gaps = append(r.Gaps, Gap{File: cleanPath(file), Reason: cleanText(fmt.Sprint(reason))})
}

// addStarted records a command that has ended.
func (r *Result) addStarted(started Started) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Started = append(r.Started, started)
}

// conclude puts the findings and gaps in order, and sets the status. It takes the error that the scanner returned.
func (r *Result) conclude(ctx context.Context, err error) {
	r.identify()
	slices.SortFunc(r.Gaps, func(a, b Gap) int {
		return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Reason, b.Reason))
	})
	r.Gaps = slices.Compact(r.Gaps)
	for _, pass := range r.Passes {
		slices.Sort(pass.Resources)
	}
	r.Status.Status, r.Reason = r.statusAfter(ctx, err)
}

// statusAfter returns the status of a scanner that ended with err, and the reason for any status but OK.
func (r *Result) statusAfter(ctx context.Context, err error) (status, reason string) {
	if notStarted, ok := errors.AsType[*notStartedError](err); ok {
		return notStarted.status, notStarted.reason
	}
	switch {
	case ctx.Err() != nil && (err != nil || r.Gaps != nil):
		return TimedOut, "it was stopped at the time limit; raise maxMinutes"
	case err != nil:
		return Failed, cleanText(err.Error())
	case r.Gaps != nil && r.Checked == 0:
		return Failed, "it could not check anything"
	case r.Gaps != nil:
		return Partial, "it could not check everything"
	case r.Checked == 0:
		return NotApplicable, "there is no file of the kinds that it checks"
	}
	return OK, ""
}

// identify sorts the findings, gives each its id, and cleans its text. Findings that nothing else tells apart are
// numbered in the order of their lines. Tickets quote the ids, so the bytes that are hashed must not change.
// It leaves findings alone that have their ids.
func (r *Result) identify() {
	if len(r.Findings) > 0 && r.Findings[0].ID != "" {
		return
	}
	slices.SortStableFunc(r.Findings, compareByPlace)
	if len(r.Findings) > maxFindings {
		r.Findings = r.Findings[:maxFindings]
		r.addGap("", "it stopped at 100,000 findings; narrow the scan with includePaths or excludePaths")
	}
	seen := map[string]int{}
	for i := range r.Findings {
		f := &r.Findings[i]
		key := fmt.Sprintf("%q %q %q %q", cmp.Or(f.idScanner, r.Scanner), f.Rule, f.File, f.identity)
		idOf := func(number int) string {
			return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s %d", key, number)))
		}
		if f.ID = idOf(seen[key]); seen[key] > 0 {
			f.TwinOf = idOf(0)
		}
		seen[key]++
		f.Scanner, f.Kind = r.Scanner, cmp.Or(f.Kind, KindOf(r.Scanner))
		f.File = cleanPath(f.File)
		f.Rule = cleanText(f.Rule)
		f.Title = cleanText(f.Title)
		f.Subject = cleanText(f.Subject)
		f.Line = max(f.Line, 1)
	}
}

// compareByPlace orders findings by file and line. Within a file, those of the history come last.
func compareByPlace(a, b Finding) int {
	inHistory := func(commit string) int {
		if commit != "" {
			return 1
		}
		return 0
	}
	return cmp.Or(
		strings.Compare(a.File, b.File),
		inHistory(a.Commit)-inHistory(b.Commit),
		a.Line-b.Line,
		strings.Compare(a.Rule, b.Rule),
		strings.Compare(a.identity, b.identity),
	)
}
