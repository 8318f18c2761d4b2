package scanners

import (
	"cmp"
	"slices"
	"strings"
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

// A Finding is one fault that a scanner reported. It never holds a secret. It is stored in runs, so fields are only
// ever added.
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
	// Waiver names the file or comment in the repository that waives the finding.
	Waiver  string   `json:"waivedBy,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	CWEs    []string `json:"cwes,omitempty"`

	// identity tells the finding from others of the same rule in the same file. It goes into the ID.
	identity string
}

// An Upgrade is the change of version that closes a vulnerability. If Version is empty, an update within the declared
// range is enough.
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
