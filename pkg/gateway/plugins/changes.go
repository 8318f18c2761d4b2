package plugins

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A serverRun is the running process of a local server, if it has one. What that changes during a call becomes one
// change. It is safe for concurrent use, and a nil one stands for a remote server.
type serverRun struct {
	mu  sync.Mutex
	run *supervise.Run
	// calls is how many are under way.
	calls int
	// ended has what the process had to report when it ended, until a reply shows it.
	ended []string
}

func (s *serverRun) set(run *supervise.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run = run
}

// finish makes a change of what a process that has ended did since its last call.
func (s *serverRun) finish(run *supervise.Run) {
	report := run.Finish(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = report.Lines()
}

// waiting returns the line that says what the process waits for the person to agree to, or "".
func (s *serverRun) waiting() string {
	if s == nil {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run == nil {
		return ""
	}
	return s.run.Waiting()
}

// obstacles returns the lines that say how the fence has hindered the last process, or hinders this one.
func (s *serverRun) obstacles() []string {
	if s == nil {
		return nil
	}
	if waiting := s.waiting(); waiting != "" {
		return []string{waiting}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// during runs a call of one of the server's tools, and ends its reply with what the server changed meanwhile.
func (s *serverRun) during(
	ctx context.Context,
	arguments any,
	call func() (bridge.Reply, error),
) (bridge.Reply, error) {
	if s == nil {
		return call()
	}
	reach := func() supervise.Reach { return supervise.Reach{Named: fullPathsIn(arguments)} }
	s.mu.Lock()
	s.calls++
	if s.run != nil {
		s.run.Watch(ctx, reach)
	}
	s.mu.Unlock()

	answer, err := call()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	lines := s.ended
	s.ended = nil
	if s.run != nil {
		lines = append(lines, linesOf(ctx, s.run.Checkpoint(ctx), s.run.Waiting())...)
		if s.calls > 0 {
			s.run.Watch(ctx, reach)
		}
	}
	return withLines(answer, err, lines)
}

// fullPathsIn returns the arguments of a call that are full paths.
func fullPathsIn(arguments any) (paths []string) {
	given, _ := arguments.(map[string]any)
	for _, value := range given {
		if text, _ := value.(string); filepath.IsAbs(text) {
			paths = append(paths, filepath.Clean(text))
		}
	}
	return paths
}

// linesOf puts a report's change on the call's record, and returns what the reply says of it. waiting may be "".
func linesOf(ctx context.Context, report supervise.Report, waiting string) []string {
	if report.Record != nil {
		audit.Note(ctx, "change", report.Record)
	}
	if report.Hosts != nil {
		audit.Note(ctx, "hosts", report.Hosts)
	}
	if waiting != "" {
		return append(report.Lines(), waiting)
	}
	return report.Lines()
}

// withLines ends a reply, or else its error, with some lines.
func withLines(answer bridge.Reply, err error, lines []string) (bridge.Reply, error) {
	switch text := strings.Join(lines, "\n"); {
	case text == "":
	case err != nil:
		err = fmt.Errorf("%w\n%s", err, text)
	default:
		answer.Text = strings.TrimSuffix(answer.Text, "\n") + "\n" + text
	}
	return answer, err
}
