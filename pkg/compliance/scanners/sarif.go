package scanners

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// sarifPrefix starts the name of a scanner whose report was taken in.
const sarifPrefix = "sarif-"

// A SARIF is a report of other scanners, in SARIF 2.1. A result's message is not read, since it may quote a secret.
type SARIF struct {
	Version string
	Runs    []sarifRun

	// origin names the file, with its SHA-256.
	origin string
}

type sarifRun struct {
	Tool struct {
		Driver     sarifTool
		Extensions []sarifTool
	}
	Invocations []struct {
		ExecutionSuccessful        *bool
		ToolExecutionNotifications []struct{ Level string }
	}
	// Results is nil if the scanner has failed, and empty if it has found nothing.
	Results   *[]sarifResult
	Artifacts []struct{ Location sarifFile }
}

type sarifTool struct {
	Name, Version, SemanticVersion string
	Rules                          []sarifRule
}

type sarifRule struct {
	ID, Name                          string
	ShortDescription, FullDescription struct{ Text string }
	DefaultConfiguration              struct{ Level string }
	Properties                        struct {
		Score any `json:"security-severity"`
		Tags  []string
	}
}

type sarifResult struct {
	RuleID, Kind, Level, BaselineState string
	RuleIndex                          *int
	Rule                               struct{ ID string }
	Suppressions                       []struct{ Status string }
	Locations                          []struct {
		PhysicalLocation struct {
			ArtifactLocation sarifFile
			Region           struct {
				StartLine, EndLine int
				Snippet            struct{ Text string }
			}
		}
	}
}

type sarifFile struct {
	URI   string
	Index *int
}

// ParseSARIF returns the report in the text of a file with some name.
func ParseSARIF(name, text string) (SARIF, error) {
	report := SARIF{
		origin: fmt.Sprintf("%s, whose SHA-256 is %x", cleanText(filepath.Base(name)), sha256.Sum256([]byte(text))),
	}
	if err := json.Unmarshal([]byte(text), &report); err != nil || !strings.HasPrefix(report.Version, "2.") {
		return report, errors.New("it is not SARIF 2.1")
	}
	if len(report.Runs) == 0 {
		return report, errors.New("it has no run of a scanner")
	}
	return report, nil
}

var notInName = lazy.Regexp(`[^a-z0-9]+`)

// takeIn returns a Result for each scanner in some reports. It is yet to be concluded.
func takeIn(tree *Tree, reports []SARIF) (results []*Result) {
	const maxName = 40
	for _, report := range reports {
		for _, run := range report.Runs {
			driver := run.Tool.Driver
			name := notInName().ReplaceAllString(strings.ToLower(driver.Name), "-")
			name = sarifPrefix + cmp.Or(strings.Trim(name[:min(len(name), maxName)], "-"), "unnamed")
			i := slices.IndexFunc(results, func(r *Result) bool { return r.Scanner == name })
			if i < 0 {
				i, results = len(results), append(results, &Result{Status: Status{Scanner: name}})
			}
			r := results[i]
			r.Version = cleanText(cmp.Or(driver.SemanticVersion, driver.Version))
			r.TakenFrom = slices.Compact(append(r.TakenFrom, report.origin))
			run.addTo(r, tree)
		}
	}
	return results
}

// addTo records the run's findings that are in the tree's scope, and a gap if its scanner did not finish.
func (run sarifRun) addTo(r *Result, tree *Tree) {
	isError := func(notification struct{ Level string }) bool { return notification.Level == "error" }
	for _, invocation := range run.Invocations {
		hasFailed := invocation.ExecutionSuccessful != nil && !*invocation.ExecutionSuccessful
		if hasFailed || slices.ContainsFunc(invocation.ToolExecutionNotifications, isError) {
			r.addGap("", "its report tells of errors")
		}
	}
	if run.Results == nil {
		r.addGap("", "its report has no list of results")
		return
	}
	r.Checked++ // A report does not say which files were checked, so it counts as one.
	rules := map[string]sarifRule{}
	for _, tool := range append(run.Tool.Extensions, run.Tool.Driver) {
		for _, rule := range tool.Rules {
			rules[rule.ID] = rule
		}
	}
	for _, result := range *run.Results {
		if !slices.Contains([]string{"", "fail", "review", "open"}, result.Kind) || result.BaselineState == "absent" {
			continue
		}
		id := cmp.Or(result.RuleID, result.Rule.ID)
		if i := result.RuleIndex; id == "" && i != nil && *i >= 0 && *i < len(run.Tool.Driver.Rules) {
			id = run.Tool.Driver.Rules[*i].ID
		}
		if f := run.finding(result, cmp.Or(id, "unnamed"), rules[id], tree); f.File == "." || tree.scope.Has(f.File) {
			r.Findings = append(r.Findings, f)
		}
	}
}

var cweNumber = lazy.Regexp(`(?i)cwe-0*(\d+)`)

func (run sarifRun) finding(result sarifResult, id string, rule sarifRule, tree *Tree) Finding {
	f := Finding{Rule: id, Title: rule.ShortDescription.Text, File: "."}
	if f.Title == "" || strings.HasSuffix(f.Title, id) { // Semgrep's short description only repeats the id.
		f.Title = cmp.Or(rule.FullDescription.Text, rule.Name, id)
	}
	for _, found := range cweNumber().FindAllStringSubmatch(strings.Join(rule.Properties.Tags, " "), -1) {
		f.CWEs = append(f.CWEs, "CWE-"+found[1])
	}
	byLevel := map[string]string{"error": "high", "note": "low", "none": "info"}
	f.Severity = cmp.Or(byLevel[cmp.Or(result.Level, rule.DefaultConfiguration.Level)], "medium")
	if score, err := strconv.ParseFloat(fmt.Sprint(rule.Properties.Score), 64); err == nil {
		f.Severity = severityOfScore(score)
	}
	for _, suppression := range result.Suppressions {
		if suppression.Status == "" || suppression.Status == "accepted" {
			f.Waiver = "a suppression in its report"
		}
	}
	snippet := ""
	if len(result.Locations) > 0 {
		place := result.Locations[0].PhysicalLocation
		file := place.ArtifactLocation
		if i := file.Index; file.URI == "" && i != nil && *i >= 0 && *i < len(run.Artifacts) {
			file = run.Artifacts[*i].Location
		}
		f.File, f.Line, f.EndLine = tree.fileAt(file.URI), place.Region.StartLine, place.Region.EndLine
		snippet = place.Region.Snippet.Text
	}
	// An id leaves the machine, and a short secret could be guessed from it.
	if f.Kind = guessKind(f); f.Kind != Secret {
		f.identity = strings.Join(strings.Fields(snippet), " ")
	}
	return f
}

var (
	advisoryID     = lazy.Regexp(`^(?:CVE|GHSA|GO|MAL|PYSEC|RUSTSEC|SNYK)-`)
	secretRule     = lazy.Regexp(`(?i)\bCWE-(?:259|321|798)\b|\bsecrets?\b|api.?key|access.token|private.key|\bpat\b`)
	definitionFile = lazy.Regexp(`(?i)\.(?:tf|tofu|bicep|ya?ml|template)$|(?:docker|container)file`)
)

// guessKind tells what another scanner's finding is about, from its rule and its file.
func guessKind(f Finding) string {
	switch {
	case advisoryID().MatchString(f.Rule):
		return Vulnerability
	case secretRule().MatchString(f.Rule + " " + strings.Join(f.CWEs, " ")):
		return Secret
	case definitionFile().MatchString(path.Base(f.File)):
		return Infrastructure
	}
	return Code
}

// fileAt returns the path in the repository that a report's URI stands for. A report from another checkout has whole
// paths that start elsewhere, so the longest end of one that is in the tree counts.
func (t *Tree) fileAt(uri string) string {
	given := strings.TrimPrefix(uri, "file://")
	if unescaped, err := url.PathUnescape(given); err == nil {
		given = unescaped
	}
	given = path.Clean(strings.ReplaceAll(given, `\`, "/"))
	if rel, err := filepath.Rel(t.root, given); err == nil && policy.Within(t.root, filepath.FromSlash(given)) {
		return filepath.ToSlash(rel)
	}
	isWhole := path.IsAbs(given) || strings.Contains(given, ":/")
	for end := given; isWhole && strings.Contains(end, "/"); {
		if _, end, _ = strings.Cut(end, "/"); t.lists(end) {
			return end
		}
	}
	return given
}
