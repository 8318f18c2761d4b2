package scanners

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// Severities lists the severities of findings, worst first.
var Severities = []string{"critical", "high", "medium", "low", "info"}

// Rank returns a severity's place in Severities: 0 for the worst, and -1 for a name that is not there.
func Rank(severity string) int { return slices.Index(Severities, severity) }

// severityNamed returns the severity that an advisory's rating stands for. An unknown rating counts as medium.
func severityNamed(rating string) string {
	name := strings.ToLower(rating)
	if Rank(name) < 0 {
		return "medium"
	}
	return name
}

// severityOfScore returns the severity that a CVSS score stands for.
func severityOfScore(score float64) string {
	switch {
	case score >= 9:
		return "critical"
	case score >= 7:
		return "high"
	case score >= 4:
		return "medium"
	case score >= 0.1:
		return "low"
	}
	return "info"
}

// A Finding is one fault that a scanner reported. It never holds a secret. It is stored in runs, so fields are only
// ever added.
type Finding struct {
	// ID depends on neither the line nor the checkout's path.
	ID       string `json:"id"`
	Scanner  string `json:"scanner"`
	Kind     string `json:"kind,omitempty"`
	Rule     string `json:"rule"`
	Severity string `json:"severity"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	EndLine  int    `json:"endLine,omitzero"`
	Title    string `json:"title"`
	// Subject is the resource, or the package and its versions.
	Subject  string   `json:"subject,omitempty"`
	Controls []string `json:"controls"`
	// Commit is set for a secret that is only in the history.
	Commit string `json:"commit,omitempty"`
	// Waiver names the file or comment in the repository that waives the finding.
	Waiver  string   `json:"waivedBy,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	CWEs    []string `json:"cwes,omitempty"`
	// Aliases are the other names of an advisory.
	Aliases []string `json:"aliases,omitempty"`
	// Also lists the other scanners that report this fault.
	Also []Repeat `json:"alsoReportedBy,omitempty"`
	// TwinOf is the id of the first finding that differs from this one only in its line, if there is an earlier one.
	TwinOf string `json:"twinOf,omitempty"`
	// Accepted is set while the person accepts the risk. Waiver then says so too.
	Accepted *Acceptance `json:"accepted,omitempty"`

	// identity tells the finding from others of the same rule in the same file. It goes into the ID.
	identity string
	// idScanner, if set, goes into the ID in place of the scanner's name.
	idScanner string
}

// A Repeat is another scanner's report of a finding's fault.
type Repeat struct {
	Scanner string `json:"scanner"`
	Rule    string `json:"rule"`
	ID      string `json:"id"`
}

// IDs returns the finding's id, and those that it would have from the other scanners that report it.
func (f Finding) IDs() []string {
	ids := []string{f.ID}
	for _, repeat := range f.Also {
		ids = append(ids, repeat.ID)
	}
	return ids
}

// An Acceptance is the person's decision to live with a finding, to the end of the day Until.
type Acceptance struct {
	Owner  string    `json:"owner"`
	Reason string    `json:"reason"`
	Until  string    `json:"until"`
	Time   time.Time `json:"acceptedAt"`
}

// Holds reports whether the acceptance has not ended at a time.
func (a Acceptance) Holds(at time.Time) bool { return at.Local().Format(time.DateOnly) <= a.Until }

// An Upgrade is the change of version that closes a vulnerability. In a run of the first release, an empty Version
// says that an update within the declared range is enough.
type Upgrade struct {
	Package string `json:"package"`
	Version string `json:"version,omitempty"`
	Major   bool   `json:"major,omitzero"`
}

const (
	maxTextLength = 300
	maxFindings   = 100_000
)

// cleanText makes text from a scanner or a repository safe to store: one short line of valid UTF-8, secrets masked.
func cleanText(text string) string {
	valid := strings.ToValidUTF8(reply.Prefix(text, 10*maxTextLength), "\uFFFD")
	oneLine := strings.Join(strings.Fields(valid), " ")
	return reply.Clip(redact.String(oneLine), maxTextLength)
}

// cleanPath makes a path safe to store: valid UTF-8, with secrets masked.
func cleanPath(rel string) string { return redact.String(strings.ToValidUTF8(rel, "\uFFFD")) }

// CompareVersions orders two versions by the numbers in them, which all ecosystems agree on. The result is negative
// if a is the earlier, and positive if it is the later.
func CompareVersions(a, b string) int {
	numbers := func(version string) []string {
		return strings.FieldsFunc(version, func(r rune) bool { return !unicode.IsDigit(r) })
	}
	byValue := func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) }
	return slices.CompareFunc(numbers(a), numbers(b), byValue)
}
