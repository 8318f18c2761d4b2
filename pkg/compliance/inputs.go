package compliance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/network"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// ReadSARIF returns the report in a file. The path must have come from the person, or through the policy.
func ReadSARIF(path string) (report scanners.SARIF, err error) {
	text, err := readText(path)
	if err == nil {
		report, err = scanners.ParseSARIF(path, text)
	}
	if err != nil {
		return report, fmt.Errorf("the report %s cannot be taken in: %w", path, err)
	}
	return report, nil
}

// AllowedSARIF returns the reports at some paths as the model gave them.
func (s *Service) AllowedSARIF(paths []string) (reports []scanners.SARIF, err error) {
	for _, path := range paths {
		place, err := s.policy.Resolve(path, policy.Read)
		if err != nil {
			return nil, err
		}
		report, err := ReadSARIF(place.Path)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// readText returns the text of a file, whose path has no link, however it was saved.
func readText(path string) (string, error) {
	const maxSize = 256 << 20
	file, info, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size > maxSize {
		return "", errors.New("it is over 256 MB")
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSize))
	if err != nil {
		return "", err
	}
	text, _, err := textfile.Decode(data)
	return text, err
}

// ReadBaseline returns the run in an exported packet, its findings.json or a scan_result.json. The path must come from
// the person.
func ReadBaseline(path string) (*Run, error) {
	data, err := baselineJSON(path)
	var stored struct {
		Run
		ExitCode *int `json:"exitCode"`
	}
	if err == nil {
		err = decode(data, &stored)
	}
	if err == nil && (stored.ID == "" || stored.Findings == nil || stored.ExitCode != nil) {
		err = errors.New("it does not list all the findings of a run")
	}
	if err != nil {
		return nil, fmt.Errorf("the baseline must be an audit_packet.zip or its findings.json: %w", err)
	}
	return &stored.Run, nil
}

func baselineJSON(path string) ([]byte, error) {
	if strings.HasSuffix(strings.ToLower(path), ".zip") {
		packet, _, err := readZIP(path)
		return packet[findingsFile], err
	}
	text, err := readText(path)
	return []byte(text), err
}

// hostCheck returns a scanners.Options.MayFetch that goes by the policy for hosts. It asks the person once at most, and
// waits for as long as the call that ctx belongs to.
func (s *Service) hostCheck(ctx context.Context) func(address string, mayAsk bool) error {
	var hasAsked bool
	var answer error
	return func(address string, mayAsk bool) error {
		parsed, err := url.Parse(address)
		if err != nil {
			return err
		}
		e, err := policy.ParseEndpoint(parsed.Host, map[string]int{"http": 80, "https": 443}[parsed.Scheme])
		if err != nil {
			return err
		}
		if isSettled, err := network.Decide(s.policy, e); isSettled {
			return err
		}
		if !hasAsked && !mayAsk {
			return fmt.Errorf("%s is not among the allowed hosts", e)
		}
		if !hasAsked {
			request := network.HostRequest(s.policy, e, "a compliance scan")
			request.Question = "Let a compliance scan download the list of known vulnerabilities from this host? " +
				"It sends no package's name."
			hasAsked, answer = true, s.approvals.Require(ctx, request)
		}
		return answer
	}
}
