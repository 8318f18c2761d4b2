package compliance

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// An object is a JSON object of the SARIF file.
type object = map[string]any

// sarif returns the findings as SARIF 2.1.0, with one SARIF run for each scanner. A scanner that did not run is left
// out, since an empty SARIF run would close its alerts on GitHub.
func (run *Run) sarif() []byte {
	var runs []object
	for _, status := range run.Statuses {
		var findings []scanners.Finding
		for _, f := range run.Findings {
			if f.Scanner == status.Scanner {
				findings = append(findings, f)
			}
		}
		if status.Ran() || findings != nil {
			runs = append(runs, run.sarifRun(status, findings))
		}
	}
	return encode(object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": runs})
}

// sarifRun returns the SARIF run for one scanner and its findings.
func (run *Run) sarifRun(status scanners.Status, findings []scanners.Finding) object {
	const maxResults = 25_000 // GitHub refuses more.
	gaps := slices.Clip(status.Gaps)
	if len(findings) > maxResults {
		findings = findings[:maxResults]
		gaps = append(gaps, scanners.Gap{Reason: "only the worst 25,000 findings are here; findings.json has all"})
	}
	var rules, results, notifications []object
	mapper := controls.Mapper{}
	hasRule := map[string]bool{}
	for _, f := range findings {
		if !hasRule[f.Rule] {
			hasRule[f.Rule] = true
			rules = append(rules, sarifRule(mapper.Topic(f), f))
		}
		results = append(results, sarifResult(f))
	}
	for _, gap := range gaps {
		notifications = append(notifications, object{"level": "error", "message": sarifMessage(gap.Describe())})
	}
	driver := object{"name": status.Scanner, "version": cmp.Or(status.Version, "unknown"), "rules": rules}
	invocation := object{"executionSuccessful": !status.LeftUnchecked(), "toolExecutionNotifications": notifications}
	return object{
		"tool":        object{"driver": driver},
		"results":     results,
		"invocations": []object{invocation},
		"properties":  object{"notice": run.Notice, "scanComplete": run.Complete},
	}
}

// sarifRule describes the rule of a finding.
func sarifRule(topic *controls.Topic, f scanners.Finding) object {
	title := object{"text": cmp.Or(f.Title, f.Rule)}
	_, score := sarifRating(f.Severity)
	return object{
		"id":               f.Rule,
		"shortDescription": title,
		"fullDescription":  title,
		"help":             object{"text": cmp.Or(topic.Fix, "Upgrade the package.")},
		"properties":       object{"security-severity": score, "tags": append([]string{"security"}, f.Controls...)},
	}
}

// sarifResult describes a finding. A waived one is marked as suppressed.
func sarifResult(f scanners.Finding) object {
	level, _ := sarifRating(f.Severity)
	location := object{
		"artifactLocation": object{"uri": (&url.URL{Path: f.File}).String()},
		"region":           object{"startLine": f.Line, "startColumn": 1, "endLine": f.Line, "endColumn": 2},
	}
	result := object{
		"ruleId":              f.Rule,
		"level":               level,
		"message":             sarifMessage(cmp.Or(f.Title, f.Rule) + ": " + describePlace(f)),
		"partialFingerprints": object{"primaryLocationLineHash": f.ID + ":1"},
		"locations":           []object{{"physicalLocation": location}},
	}
	if f.Waiver != "" {
		result["suppressions"] = []object{{"kind": "external", "justification": "Waived by " + f.Waiver}}
	}
	return result
}

// sarifRating returns SARIF's level for a severity, and the score by which GitHub ranks it.
func sarifRating(severity string) (level, score string) {
	switch severity {
	case "critical":
		return "error", "9.5"
	case "high":
		return "error", "8.0"
	case "medium":
		return "warning", "5.5"
	case "low":
		return "note", "2.0"
	}
	return "note", "0.0"
}

var sarifEscaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("{", "{{", "}", "}}", `\`, `\\`, "[", `\[`, "]", `\]`)
})

// sarifMessage returns a message in which nothing of the text is read as a placeholder or a link.
func sarifMessage(text string) object { return object{"text": sarifEscaper().Replace(text)} }
