package scanners

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
)

var trivyScanner = outsideScanner{
	command: commands.Trivy,
	knows:   func(kind string) bool { return kind != otherInfrastructure },
	run:     (*workspace).trivy,
	mustFind: map[string]string{
		"AWS-0092": "a public bucket", "AWS-0107": "an open SSH port",
		"DS-0002": "a container that runs as root", "KSV-0017": "a privileged pod",
	},
}

// A trivyTarget is Trivy's report on one file or folder, without the fields in which it quotes a file.
type trivyTarget struct {
	Target            string
	Misconfigurations []trivyCheck
}

type trivyCheck struct {
	ID, Title, Severity, Status string
	// AVDID is how Trivy before 0.69 gives the id that is ID since then.
	AVDID         string `json:",omitempty"`
	CauseMetadata struct {
		Resource           string `json:",omitempty"`
		StartLine, EndLine int    `json:",omitempty"`
	}
}

// Trivy tells only in its log of Terraform that it cannot parse, and of findings that a comment waives.
var (
	trivyParseError = lazy.Regexp(`Error parsing file.*? file_path=("(?:[^"\\]|\\.)*")`)
	trivyWaiver     = lazy.Regexp(`Ignore finding\s+rule="([^"]+)" range="(.+?):(\d+)(?:-\d+)?"`)
)

// trivy runs Trivy with the rules that are built into it.
func (w *workspace) trivy(ctx context.Context, copies map[string]infrastructureFile) error {
	// It would download the modules that Terraform names. Where no fence stops that, it finds neither a way out nor
	// git.
	w.env = append(
		w.env,
		"HTTPS_PROXY=http://127.0.0.1:1",
		"HTTP_PROXY=http://127.0.0.1:1",
		"NO_PROXY=",
		"GIT_ALLOW_PROTOCOL=none",
	)
	output, end, err := w.run(ctx, commands.Trivy, w.emptyFolder())
	if err != nil {
		return err
	}
	var report struct {
		SchemaVersion int
		Trivy         struct{ Version string }
		Results       []trivyTarget
	}
	if json.Unmarshal(output, &report) != nil || report.SchemaVersion == 0 || end.code != 0 {
		return fmt.Errorf("trivy gave no report, and ended with code %d: %s", end.code, end.lastErrorLine())
	}
	w.Version = cleanText(report.Trivy.Version)
	isRead := map[string]bool{}
	var evidence []trivyTarget
	for _, target := range report.Results {
		copied := filepath.ToSlash(target.Target)
		isRead[copied] = true
		if failed := w.readTrivy(
			copied,
			copies[copied].kind,
			target.Misconfigurations,
		); failed != nil &&
			!w.isSample(copied) {
			evidence = append(evidence, trivyTarget{Target: cleanPath(originalOf(copied)), Misconfigurations: failed})
		}
	}
	w.Evidence = evidence

	isBroken := map[string]bool{}
	for _, found := range trivyParseError().FindAllStringSubmatch(end.stderr, -1) {
		copied, _ := strconv.Unquote(found[1])
		isBroken[filepath.ToSlash(copied)] = true
	}
	for copied, f := range copies {
		// Terraform is reported by the folder, unless a file has findings.
		if isBroken[copied] || (f.kind != terraform && !isRead[copied]) {
			w.addGap(originalOf(copied), "trivy could not parse it")
			w.Checked--
		}
	}
	for _, found := range trivyWaiver().FindAllStringSubmatch(end.stderr, -1) {
		line, _ := strconv.Atoi(found[3])
		title := strings.ReplaceAll(found[1], "-", " ")
		w.Findings = append(
			w.Findings,
			Finding{
				Rule:   found[1],
				Title:  title,
				File:   originalOf(found[2]),
				Line:   line,
				Waiver: "a trivy:ignore comment",
			},
		)
	}
	return nil
}

// readTrivy records the findings and passes among the checks on a file of some kind, and returns those that failed.
func (w *workspace) readTrivy(copied, kind string, checks []trivyCheck) (failed []trivyCheck) {
	file := originalOf(copied)
	for _, c := range checks {
		rule, cause := strings.TrimPrefix(cmp.Or(c.AVDID, c.ID), "AVD-"), c.CauseMetadata
		// Elsewhere than in a Dockerfile, a check also passes when there is nothing for it to look at.
		if c.Status == "PASS" && kind == dockerfile {
			w.addPass(rule, c.Title, file, 1)
		}
		if c.Status != "FAIL" {
			continue
		}
		c.CauseMetadata.Resource = cleanText(maskInstanceKeys(cause.Resource))
		if slices.Contains(failed, c) {
			continue
		}
		failed = append(failed, c)
		w.Findings = append(w.Findings, Finding{
			Rule:     rule,
			Title:    c.Title,
			Severity: severityNamed(c.Severity),
			File:     file,
			Line:     cause.StartLine,
			EndLine:  cause.EndLine,
			Subject:  c.CauseMetadata.Resource,
			identity: cause.Resource,
		})
	}
	return failed
}
