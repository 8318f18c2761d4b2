package scanners

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var (
	infrastructureName = text.LazyPattern(`(?i)(?:\.(?:tf|tfvars|tf\.json|tfvars\.json|bicep|dockerfile)|(?:^|/)dockerfile(?:\.[^/]*)?|` +
		`(?:^|/)\.github/workflows/[^/]*\.ya?ml|(?:^|/)\.gitlab-ci\.ya?ml)$`)
	notDockerfile = text.LazyPattern(`(?i)\.(?:md|txt|go|py|js|ts|dockerignore)$`)
	apiVersionKey = text.LazyPattern(`(?m)^(?:apiVersion\s*:|\{?\s{0,8}"apiVersion"\s*:)`)
	templateMark  = text.LazyPattern(`AWSTemplateFormatVersion|Type["']?\s*:\s*["']?AWS::|[dD]eploymentTemplate\.json`)
)

// infrastructure gives the files that checkov is to check, by path. It leaves out checkov's own config, which can run code.
func (s *scan) infrastructure() map[string]string {
	files := map[string]string{}
	for _, f := range s.tree.files {
		lower := strings.ToLower(f.rel)
		extension := path.Ext(lower)
		isData := slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, extension)
		byName := (isData || strings.Contains(lower, ".tf") || extension == ".bicep" || strings.Contains(lower, "dockerfile")) &&
			infrastructureName().MatchString(lower) && !notDockerfile().MatchString(lower)
		if !byName && !isData || strings.HasPrefix(path.Base(lower), ".checkov.") || strings.Contains("/"+lower, "/.terraform/") {
			continue
		}
		content, err := s.tree.text(f.rel)
		isKubernetes := strings.Contains(content, "apiVersion") && strings.Contains(content, "kind") && apiVersionKey().MatchString(content)
		switch {
		case err != nil && byName: // of the others, the secrets scan tells
			s.gap(f.rel, err)
		case !byName && !isKubernetes && !isTemplate(content):
		case isKubernetes && strings.Contains(content, "{{") && s.tree.above(f.rel, "Chart.yaml") != "":
			s.gap(f.rel, "it is a Helm template; scan what helm template makes of it, or exclude it")
		case isData && checkSyntax(extension, content) != nil:
			s.gap(f.rel, checkSyntax(extension, content))
		default:
			files[f.rel] = content
		}
	}
	return files
}

func isTemplate(content string) bool {
	return (strings.Contains(content, "AWS") || strings.Contains(content, "eploymentTemplate")) && templateMark().MatchString(content)
}

var yamlLine = text.LazyPattern(`line \d+`)

// checkSyntax is needed because checkov passes over most broken YAML and JSON in silence.
func checkSyntax(extension, content string) error {
	if extension == ".json" {
		if !json.Valid([]byte(content)) && !strings.Contains(content, "eploymentTemplate") { // Azure's may have comments, and checkov reports on those
			return errors.New("it is not valid JSON")
		}
		return nil
	}
	for documents := yaml.NewDecoder(strings.NewReader(content)); ; {
		if err := documents.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("it is not valid YAML, near %s", cmp.Or(yamlLine().FindString(err.Error()), "its start"))
		}
	}
}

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
	y, err := s.openYard(ctx, policy.Checkov)
	if err != nil {
		return err
	}
	defer y.close()
	for rel, content := range files {
		if err := y.put("files/"+rel, content); err != nil {
			s.gap(rel, err)
		}
	}
	if err := y.put("empty/.keep", ""); err != nil {
		return err
	}
	// It loads a config from its working and home folders too.
	y.env = []string{"HOME=" + y.inside("empty"), "USERPROFILE=" + y.inside("empty"), "CKV_IGNORE_HIDDEN_DIRECTORIES=false", "CKV_IGNORED_DIRECTORIES=.terraform",
		"CKV_SKIP_PACKAGE_UPDATE_CHECK=true", "PYTHONUTF8=1"}
	if home, _ := os.UserHomeDir(); runtime.GOOS == "linux" && s.policy.CheckWrite(filepath.Join(home, ".local", "lib", "x"), false) != nil {
		y.env = append(y.env, "PYTHONUSERBASE="+filepath.Join(home, ".local"))
	}
	output, end, err := y.run(ctx, policy.Checkov, y.inside("empty"), "")
	if err != nil {
		return err
	}
	if output = bytes.TrimSpace(output); bytes.HasPrefix(output, []byte("{")) { // with one framework or none
		output = slices.Concat([]byte("["), output, []byte("]"))
	}
	var reports []checkovReport
	if json.Unmarshal(output, &reports) != nil || len(reports) == 0 || reports[0].Summary == nil && reports[0].Version == "" || end.code > 1 {
		return fmt.Errorf("checkov gave no report, and ended with code %d: %s", end.code, end.lastWords())
	}
	s.Checked = len(files)
	s.readCheckov(reports)
	return nil
}

func (s *scan) readCheckov(reports []checkovReport) {
	seen := map[string]bool{}
	for _, report := range reports {
		version, _ := report.Summary["checkov_version"].(string)
		s.Version = tidy(cmp.Or(version, report.Version))
		for i, copied := range report.Results.ParsingErrors {
			_, rel, _ := strings.Cut(filepath.ToSlash(copied), "/files/")
			s.gap(rel, "checkov could not parse it")
			s.Checked, report.Results.ParsingErrors[i] = max(s.Checked-1, 0), tidyPath(rel)
		}
		for waiver, checks := range map[string][]check{"": report.Results.Failed, "a checkov:skip comment": report.Results.Skipped} {
			for i, c := range checks {
				rel := strings.TrimPrefix(strings.TrimPrefix(filepath.ToSlash(c.File), "/"), "../files/")
				f := Finding{Rule: c.ID, Title: c.Name, File: rel, Line: append(c.Lines, 1)[0], Subject: c.Resource, Waiver: waiver, identity: filepath.ToSlash(c.Resource)}
				if key := fmt.Sprintf("%q %q %q %d", f.Rule, f.File, f.identity, f.Line); !seen[key] {
					seen[key], s.Findings = true, append(s.Findings, f)
				}
				checks[i].File, checks[i].Resource = tidyPath(rel), tidy(c.Resource)
			}
		}
	}
	s.Evidence = reports
}
