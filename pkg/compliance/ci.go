package compliance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/text"
)

// The exit codes of a run in CI, besides 0.
const (
	ExitFindings = 1
	ExitError    = 2
)

// CIOptions are the choices for a run in CI. With no FailOn, neither findings nor gaps fail it.
type CIOptions struct {
	Scan   ScanOptions
	FailOn string
}

// A Summary is ci/summary.json.
type Summary struct {
	Version  int    `json:"v"`
	ExitCode int    `json:"exitCode"`
	Verdict  string `json:"verdict"`
	FailOn   string `json:"failOn,omitempty"`
	Export   Export `json:"export,omitzero"`
	Report
}

// CI scans and exports. It writes the summary after an error too, so that an earlier one is never taken for this run's.
func (r *Repo) CI(ctx context.Context, o CIOptions) (Summary, error) {
	s := Summary{Version: format, FailOn: strings.ToLower(strings.TrimSpace(o.FailOn)), Verdict: "passed"}
	err := r.ci(ctx, o, &s)
	switch {
	case err != nil:
		s.ExitCode, s.Verdict = ExitError, err.Error()
	case s.FailOn == "":
		s.Verdict = "not judged, since there is no --fail-on"
	case s.AtLeast(s.FailOn) > 0:
		s.ExitCode, s.Verdict = ExitFindings, fmt.Sprintf("%s of %s severity or worse", text.Count(s.AtLeast(s.FailOn), "finding"), s.FailOn)
	case !s.Complete:
		s.ExitCode, s.Verdict = ExitError, "the scan is incomplete, so it cannot pass --fail-on"
	}
	_, unwritten := r.write(files{"ci/summary.json": encode(s)})
	return s, errors.Join(err, unwritten)
}

func (r *Repo) ci(ctx context.Context, o CIOptions, s *Summary) (err error) {
	if s.FailOn != "" && scanners.Rank(s.FailOn) < 0 {
		return fmt.Errorf("--fail-on takes %s, and not %q", strings.Join(scanners.Severities, ", "), o.FailOn)
	}
	if s.Report, err = r.Scan(ctx, o.Scan, nil); err != nil {
		return err
	}
	if _, err = r.WritePacket(ctx, s.RunID); err == nil {
		s.Export, err = r.Export(ctx, s.RunID, true)
	}
	return err
}
