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

// A check has none of the fields in which checkov quotes a file.
type check struct {
	ID       string `json:"check_id"`
	Name     string `json:"check_name"`
	File     string `json:"file_path"`
	Lines    []int  `json:"file_line_range"`
	Resource string `json:"resource"`
}

type checkovReport struct {
	Framework string `json:"check_type"`
	Results   struct {
		Failed        []check  `json:"failed_checks"`
		Skipped       []check  `json:"skipped_checks"`
		ParsingErrors []string `json:"parsing_errors"`
	} `json:"results"`
	Summary map[string]any `json:"summary"`
	// Version stands here if nothing was scanned.
	Version string `json:"checkov_version,omitempty"`
}

func (s *scan) checkov(ctx context.Context) error {
	files := s.infrastructure()
	if len(files) == 0 {
		return nil
	}
	y, err := s.openYard(ctx, commands.Checkov)
	if err != nil {
		return err
	}
	defer y.close()
	for copied, content := range files {
		if err := y.put("files/"+copied, content); err != nil {
			s.gap(originalOf(copied), err)
		}
	}
	if err := y.put("empty/.keep", ""); err != nil {
		return err
	}
	// It loads a config from its working and home folders too.
	y.env = []string{
		"HOME=" + y.inside("empty"),
		"USERPROFILE=" + y.inside("empty"),
		"CKV_IGNORE_HIDDEN_DIRECTORIES=false",
		"CKV_IGNORED_DIRECTORIES=.terraform",
		"CKV_SKIP_PACKAGE_UPDATE_CHECK=true",
		"PYTHONUTF8=1",
	}
	if home, _ := os.UserHomeDir(); runtime.GOOS == "linux" &&
		!s.policy.CouldBeWritten(filepath.Join(home, ".local", "lib", "x")) {
		y.env = append(y.env, "PYTHONUSERBASE="+filepath.Join(home, ".local"))
	}
	output, end, err := y.run(ctx, commands.Checkov, y.inside("empty"), "")
	if err != nil {
		return err
	}
	if output = bytes.TrimSpace(output); bytes.HasPrefix(output, []byte("{")) { // with one framework or none
		output = slices.Concat([]byte("["), output, []byte("]"))
	}
	var reports []checkovReport
	if json.Unmarshal(output, &reports) != nil || len(reports) == 0 ||
		reports[0].Summary == nil && reports[0].Version == "" ||
		end.code > 1 {
		return fmt.Errorf("checkov gave no report, and ended with code %d: %s", end.code, end.lastWords())
	}
	s.Checked = len(files)
	s.readCheckov(reports, files)
	return nil
}

var (
	// The key of a for_each is any value, and so may be a secret.
	instanceKey, plainKey = lazy.Regexp(`\[".*?"\]`), lazy.Regexp(`^\["[a-z][a-z_-]{0,15}\d?[a-z]?"\]$`)
	stepNumber            = lazy.Regexp(`steps\[\d+\]`)
)

func (s *scan) readCheckov(reports []checkovReport, files map[string]string) {
	seen := map[string]bool{}
	for _, report := range reports {
		version, _ := report.Summary["checkov_version"].(string)
		s.Version = tidy(cmp.Or(version, report.Version))
		for i, copied := range report.Results.ParsingErrors {
			_, rel, _ := strings.Cut(filepath.ToSlash(copied), "/files/")
			rel = originalOf(rel)
			s.gap(rel, "checkov could not parse it")
			s.Checked, report.Results.ParsingErrors[i] = max(s.Checked-1, 0), tidyPath(rel)
		}
		for waiver, checks := range map[string][]check{"": report.Results.Failed, "a checkov:skip comment": report.Results.Skipped} {
			for i, c := range checks {
				copied := strings.TrimPrefix(filepath.ToSlash(c.File), "/")
				rel, resource := originalOf(copied), originalOf(filepath.ToSlash(c.Resource))
				c.Resource = instanceKey().ReplaceAllStringFunc(
					resource,
					func(key string) string { return cmp.Or(plainKey().FindString(key), "[…]") },
				)
				f := Finding{
					Rule:     c.ID,
					Title:    c.Name,
					File:     rel,
					Line:     append(c.Lines, 1)[0],
					Subject:  c.Resource,
					Waiver:   waiver,
					identity: stepNumber().ReplaceAllString(resource, ""),
				}
				if content := files[copied]; f.Line == 2 &&
					!strings.Contains(strings.TrimSpace(content), "\n") { // its count for JSON on one line
					f.Line = 1
				}
				if key := fmt.Sprintf("%q %q %q %d", f.Rule, f.File, f.identity, f.Line); !seen[key] {
					seen[key], s.Findings = true, append(s.Findings, f)
				}
				checks[i].File, checks[i].Resource = tidyPath(rel), tidy(c.Resource)
			}
		}
	}
	s.Evidence = reports
}
