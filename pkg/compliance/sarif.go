package compliance

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

type object = map[string]any

// sarif has a run for each scanner that ran. One that did not has none, since an empty run would close its alerts on GitHub.
func (run *Run) sarif() []byte {
	const mostResults = 25_000 // GitHub refuses more
	levels := map[string][2]string{
		"critical": {"error", "9.5"},
		"high":     {"error", "8.0"},
		"medium":   {"warning", "5.5"},
		"low":      {"note", "2.0"},
		"info":     {"note", "0.0"},
	}
	// A message can hold placeholders and links.
	literal := strings.NewReplacer("{", "{{", "}", "}}", `\`, `\\`, "[", `\[`, "]", `\]`)
	mapper, runs := controls.Mapper{}, []object{}
	for _, s := range run.Statuses {
		var rules, results, notes []object
		known := map[string]bool{}
		for _, f := range run.Findings {
			if f.Scanner != s.Scanner {
				continue
			} else if len(results) == mostResults {
				s.Gaps = append(
					s.Gaps,
					scanners.Gap{Reason: "only the worst 25,000 findings are here; findings.json has all"},
				)
				break
			}
			title := object{"text": cmp.Or(f.Title, f.Rule)}
			if !known[f.Rule] {
				known[f.Rule], rules = true, append(rules, object{
					"id":               f.Rule,
					"shortDescription": title,
					"fullDescription":  title,
					"help":             object{"text": cmp.Or(mapper.Topic(f).Fix, "Upgrade the package.")},
					"properties": object{
						"security-severity": levels[f.Severity][1],
						"tags":              append([]string{"security"}, f.Controls...),
					},
				})
			}
			result := object{
				"ruleId":              f.Rule,
				"level":               levels[f.Severity][0],
				"message":             object{"text": literal.Replace(fmt.Sprintf("%s: %s", title["text"], where(f)))},
				"partialFingerprints": object{"primaryLocationLineHash": f.ID + ":1"},
				"locations": []object{{"physicalLocation": object{
					"artifactLocation": object{"uri": (&url.URL{Path: f.File}).String()},
					"region": object{
						"startLine":   f.Line,
						"startColumn": 1,
						"endLine":     f.Line,
						"endColumn":   2,
					},
				}}},
			}
			if f.Waiver != "" {
				result["suppressions"] = []object{{"kind": "external", "justification": "Waived by " + f.Waiver}}
			}
			results = append(results, result)
		}
		if !s.Ran() && results == nil {
			continue
		}
		for _, gap := range s.Gaps {
			notes = append(
				notes,
				object{
					"level":   "error",
					"message": object{"text": literal.Replace(strings.TrimPrefix(gap.File+": "+gap.Reason, ": "))},
				},
			)
		}
		runs = append(runs, object{
			"tool": object{
				"driver": object{"name": s.Scanner, "version": cmp.Or(s.Version, "unknown"), "rules": rules},
			},
			"results":     results,
			"invocations": []object{{"executionSuccessful": !isShort(s), "toolExecutionNotifications": notes}},
			"properties":  object{"notice": run.Notice, "scanComplete": run.Complete},
		})
	}
	return encode(object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": runs})
}
