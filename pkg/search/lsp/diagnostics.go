package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// These are LSP's severities of a diagnostic, apart from the hint, which is 4.
const (
	SeverityError       = 1
	SeverityWarning     = 2
	SeverityInformation = 3
)

// tsserverCommand is the command by which typescript-language-server passes a request on to tsserver.
const tsserverCommand = "typescript.tsserverRequest"

// A Diagnostic is a problem in a file. Its severity is zero if the server gave none.
type Diagnostic struct {
	Range    Range
	Severity int
	Message  string
}

// Diagnose returns the problems of a file, which must be open. It asks outright where the server allows that. A server
// that only publishes problems does not say when it has finished, so Diagnose waits until it has been quiet for a
// while.
func (s *Session) Diagnose(ctx context.Context, path string) ([]Diagnostic, error) {
	const quietTime = time.Second
	if slices.Contains(s.capabilities.ExecuteCommandProvider.Commands, tsserverCommand) {
		return s.askTypeScript(ctx, path)
	}
	var found []Diagnostic
	var isChecked, canAsk bool
	err := s.await(ctx, func() (isPublished bool) {
		found, isPublished = s.published[path]
		isChecked, canAsk = s.checksEnded > 0, s.pulls || s.capabilities.DiagnosticProvider != nil
		return isChecked || canAsk || (isPublished && time.Since(s.publishedAt) > quietTime)
	})
	if err != nil || isChecked || !canAsk {
		return found, err
	}
	var report struct{ Items []Diagnostic }
	err = s.call(ctx, "textDocument/diagnostic", documentParams(path), &report)
	return report.Items, err
}

// Check has rust-analyzer run the compiler, since its own findings are few and can be wrong, and waits for the result.
// Call it before Diagnose. It does nothing for other servers.
func (s *Session) Check(ctx context.Context) error {
	const quietTime = 100 * time.Millisecond
	if !s.reportsStatus || below(s.Root, "Cargo.toml", "*/Cargo.toml") == nil {
		return nil
	}
	s.mu.Lock()
	before := s.checksEnded
	s.mu.Unlock()
	s.notify("rust-analyzer/runFlycheck", object{"textDocument": nil})
	var trouble string
	err := s.await(ctx, func() bool {
		trouble = s.trouble
		return s.checksEnded > before && time.Since(s.publishedAt) > quietTime
	})
	if _, failure, hasFailed := strings.Cut(trouble, "cargo check failed"); hasFailed && err == nil {
		_, reason, _ := strings.Cut(failure, "\n")
		return fmt.Errorf("cargo check cannot run read-only until run_command has run it once: %.300s", reason)
	}
	return err
}

// askTypeScript returns a file's problems of syntax, and then those of meaning, as tsserver reports them.
func (s *Session) askTypeScript(ctx context.Context, path string) (found []Diagnostic, err error) {
	for _, request := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var response struct {
			Body []struct {
				Start          struct{ Line, Offset int } // Both count from 1.
				Text, Category string
			}
		}
		params := object{"command": tsserverCommand, "arguments": []any{request, object{"file": uriOf(path)}}}
		if err := s.call(ctx, "workspace/executeCommand", params, &response); err != nil {
			return nil, err
		}
		for _, d := range response.Body {
			start := textfile.Position{Line: d.Start.Line - 1, Character: d.Start.Offset - 1}
			found = append(found, Diagnostic{
				Range:    Range{Start: start, End: start},
				Severity: severityOf(d.Category),
				Message:  d.Text,
			})
		}
	}
	return found, nil
}

// severityOf returns LSP's severity for one of tsserver's categories.
func severityOf(category string) int {
	switch category {
	case "error":
		return SeverityError
	case "warning":
		return SeverityWarning
	}
	return SeverityInformation
}
