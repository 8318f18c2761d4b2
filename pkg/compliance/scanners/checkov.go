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
		Failed        []check  `json:"failed_checks"`
		Skipped       []check  `json:"skipped_checks"`
		ParsingErrors []string `json:"parsing_errors"`
	} `json:"results"`
	Summary map[string]any `json:"summary"`
	// Version is set, in place of Summary, if nothing was scanned.
	Version string `json:"checkov_version,omitempty"`
}

// checkov runs checkov on copies of the tree's infrastructure files.
func (s *scan) checkov(ctx context.Context) error {
	files := s.infrastructure()
	if len(files) == 0 {
		return nil
	}
	w, err := s.openWorkspace(ctx, commands.Checkov)
	if err != nil {
		return err
	}
	defer w.close()
	for copied, content := range files {
		if err := w.put("files/"+copied, content); err != nil {
			s.addGap(originalOf(copied), err)
		}
	}
	// checkov loads a config from its working and home folders too, so both are an empty folder.
	if err := w.put("empty/.keep", ""); err != nil {
		return err
	}
	w.env = s.checkovEnv(w.inside("empty"))
	output, end, err := w.run(ctx, commands.Checkov, w.inside("empty"), "")
	if err != nil {
		return err
	}
	reports, ok := parseCheckov(output)
	if !ok || end.code > 1 {
		return fmt.Errorf("checkov gave no report, and ended with code %d: %s", end.code, end.lastErrorLine())
	}
	s.Checked = len(files)
	s.readCheckov(reports, files)
	return nil
}

// checkovEnv returns checkov's environment, with emptyFolder as its home.
func (s *scan) checkovEnv(emptyFolder string) []string {
	env := []string{
		"HOME=" + emptyFolder,
		"USERPROFILE=" + emptyFolder,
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

// readCheckov records the findings and gaps in checkov's reports. It cleans the reports in place, and keeps them as
// evidence. files holds the content of each copy by its path.
func (s *scan) readCheckov(reports []checkovReport, files map[string]string) {
	seen := map[string]bool{}
	addFindings := func(checks []check, waiver string) {
		for i, c := range checks {
			f := c.finding(files)
			f.Waiver = waiver
			if key := fmt.Sprintf("%q %q %q %d", f.Rule, f.File, f.identity, f.Line); !seen[key] {
				seen[key] = true
				s.Findings = append(s.Findings, f)
			}
			checks[i].File = cleanPath(f.File)
			checks[i].Resource = cleanText(f.Subject)
		}
	}
	for _, report := range reports {
		version, _ := report.Summary["checkov_version"].(string)
		s.Version = cleanText(cmp.Or(version, report.Version))
		for i, fullPath := range report.Results.ParsingErrors {
			_, copied, _ := strings.Cut(filepath.ToSlash(fullPath), "/files/")
			rel := originalOf(copied)
			s.addGap(rel, "checkov could not parse it")
			s.Checked = max(s.Checked-1, 0)
			report.Results.ParsingErrors[i] = cleanPath(rel)
		}
		addFindings(report.Results.Failed, "")
		addFindings(report.Results.Skipped, "a checkov:skip comment")
	}
	s.Evidence = reports
}

// finding returns the check as a finding in the original file. files holds the content of each copy by its path.
func (c check) finding(files map[string]string) Finding {
	copied := strings.TrimPrefix(filepath.ToSlash(c.File), "/")
	resource := originalOf(filepath.ToSlash(c.Resource))
	line := 1
	if len(c.Lines) > 0 {
		line = c.Lines[0]
	}
	// checkov says line 2 for JSON that is all on one line.
	if line == 2 && !strings.Contains(strings.TrimSpace(files[copied]), "\n") {
		line = 1
	}
	return Finding{
		Rule:     c.ID,
		Title:    c.Name,
		File:     originalOf(copied),
		Line:     line,
		Subject:  maskInstanceKeys(resource),
		identity: stepNumber().ReplaceAllString(resource, ""), // A new step in a workflow must not change the id.
	}
}
