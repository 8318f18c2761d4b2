package scanners

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
)

// A check is one result in checkov's report, without the fields in which checkov quotes a file.
type check struct {
	ID       string `json:"check_id"`
	Name     string `json:"check_name"`
	File     string `json:"file_path"`
	Lines    []int  `json:"file_line_range"`
	Resource string `json:"resource"`
}

// A checkovReport is checkov's report on one framework, such as Terraform.
type checkovReport struct {
	Framework string `json:"check_type"`
	Results   struct {
		Passed        []check  `json:"passed_checks,omitempty"`
		Failed        []check  `json:"failed_checks"`
		Skipped       []check  `json:"skipped_checks"`
		ParsingErrors []string `json:"parsing_errors"`
	} `json:"results"`
	Summary map[string]any `json:"summary,omitempty"`
	// Version is set, in place of Summary, if nothing was scanned.
	Version string `json:"checkov_version,omitempty"`
}

var checkovScanner = outsideScanner{
	command: commands.Checkov,
	knows:   func(string) bool { return true },
	run:     (*workspace).checkov,
	mustFind: map[string]string{
		"CKV_AWS_57": "a public bucket", "CKV_AWS_24": "an open SSH port",
		"CKV_DOCKER_8": "a container that runs as root", "CKV_K8S_16": "a privileged pod",
	},
}

func (w *workspace) checkov(ctx context.Context, copies map[string]infrastructureFile) error {
	w.env = append(w.env, w.checkovEnv()...)
	output, end, err := w.run(ctx, commands.Checkov, w.emptyFolder())
	if err != nil {
		return err
	}
	reports, ok := parseCheckov(output)
	if !ok || end.code > 1 {
		return fmt.Errorf("checkov gave no report, and ended with code %d: %s", end.code, end.lastErrorLine())
	}
	w.readCheckov(reports, copies)
	return nil
}

func (s *scan) checkovEnv() []string {
	env := []string{
		"CKV_IGNORE_HIDDEN_DIRECTORIES=false",
		"CKV_IGNORED_DIRECTORIES=.terraform",
		"CKV_SKIP_PACKAGE_UPDATE_CHECK=true",
		"PYTHONUTF8=1",
	}
	// Python may load what "pip install --user" put in the real home, unless a tool could have written there.
	home, _ := os.UserHomeDir()
	userBase := filepath.Join(home, ".local")
	if runtime.GOOS == "linux" && !s.policy.CouldBeWritten(filepath.Join(userBase, "lib", "x")) {
		env = append(env, "PYTHONUSERBASE="+userBase)
	}
	return env
}

// parseCheckov returns the reports in checkov's output, and whether it holds any.
func parseCheckov(output []byte) (reports []checkovReport, ok bool) {
	output = bytes.TrimSpace(output)
	if bytes.HasPrefix(output, []byte("{")) { // With one framework or none, checkov prints no array.
		output = slices.Concat([]byte("["), output, []byte("]"))
	}
	if json.Unmarshal(output, &reports) != nil || len(reports) == 0 {
		return nil, false
	}
	return reports, reports[0].Summary != nil || reports[0].Version != ""
}

var (
	instanceKey = lazy.Regexp(`\[".*?"\]`)
	plainKey    = lazy.Regexp(`^\["[a-z][a-z_-]{0,15}\d?[a-z]?"\]$`)
	stepNumber  = lazy.Regexp(`steps\[\d+\]`)
)

// maskInstanceKeys hides the for_each keys in a resource's name, apart from short plain words. A key can be any value,
// and so may be a secret.
func maskInstanceKeys(resource string) string {
	return instanceKey().ReplaceAllStringFunc(resource, func(key string) string {
		return cmp.Or(plainKey().FindString(key), "[…]")
	})
}

// readCheckov records the findings, passes and gaps in checkov's reports. It cleans the reports in place, and keeps
// them as evidence.
func (w *workspace) readCheckov(reports []checkovReport, copies map[string]infrastructureFile) {
	seen := map[string]bool{}
	addFindings := func(checks []check, waiver string) (cleaned []check) {
		for _, c := range checks {
			f := c.finding(copies)
			f.Waiver = waiver
			if key := fmt.Sprintf("%q %q %q %d", f.Rule, f.File, f.identity, f.Line); !seen[key] {
				seen[key] = true
				w.Findings = append(w.Findings, f)
			}
			if c.File, c.Resource = cleanPath(f.File), cleanText(f.Subject); !w.isSample(f.File) {
				cleaned = append(cleaned, c)
			}
		}
		return cleaned
	}
	for i, report := range reports {
		version, _ := report.Summary["checkov_version"].(string)
		w.Version = cleanText(cmp.Or(version, report.Version))
		results := &reports[i].Results
		for i, fullPath := range results.ParsingErrors {
			_, copied, _ := strings.Cut(filepath.ToSlash(fullPath), "/files/")
			rel := originalOf(copied)
			w.addGap(rel, "checkov could not parse it")
			w.Checked = max(w.Checked-1, 0)
			results.ParsingErrors[i] = cleanPath(rel)
		}
		results.Failed = addFindings(results.Failed, "")
		results.Skipped = addFindings(results.Skipped, "a checkov:skip comment")
		for _, c := range results.Passed {
			if f := c.finding(copies); !w.isSample(f.File) {
				w.addPass(f.Rule, f.Title, f.Subject+" in "+f.File, 1)
			}
		}
		// The passes are kept in one form for all scanners, and the summary counts the sample too.
		results.Passed, reports[i].Summary = nil, nil
	}
	w.Evidence = reports
}

// finding returns the check as a finding in the original file.
func (c check) finding(copies map[string]infrastructureFile) Finding {
	copied := strings.TrimPrefix(filepath.ToSlash(c.File), "/")
	resource := originalOf(filepath.ToSlash(c.Resource))
	line, endLine := 1, 0
	if len(c.Lines) > 0 {
		line, endLine = c.Lines[0], slices.Max(c.Lines)
	}
	// checkov says line 2 for JSON that is all on one line.
	if line == 2 && !strings.Contains(strings.TrimSpace(copies[copied].content), "\n") {
		line = 1
	}
	return Finding{
		Rule:     c.ID,
		Title:    c.Name,
		File:     originalOf(copied),
		Line:     line,
		EndLine:  endLine,
		Subject:  maskInstanceKeys(resource),
		identity: stepNumber().ReplaceAllString(resource, ""), // A new step in a workflow must not change the id.
	}
}
