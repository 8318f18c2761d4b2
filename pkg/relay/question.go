package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/visit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/repository"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The questions that come with context.
const (
	AnalyzeCodebase    = "analyze_codebase"
	CodeReview         = "code_review"
	DebugWithBrowser   = "debug_with_browser_context"
	AnalyzePerformance = "analyze_performance"
)

// defaultQuestions holds, by kind, the question that is asked if Claude Code gives none.
var defaultQuestions = map[string]string{
	AnalyzeCodebase:    "How is this code organised, and what are its main risks?",
	CodeReview:         "Review this change. List its faults, the worst first, each with its file and a fix.",
	DebugWithBrowser:   "What is going wrong on this page, and where in the code should it be fixed?",
	AnalyzePerformance: "What is slow here, and what would help most?",
}

const (
	// maxContext is the most JSON that a question's context takes.
	maxContext     = 34_000
	maxDiffedFiles = 60
	// maxPiece is how much of a piece of context is redacted. It is more than is kept, so that no cut exposes half of a
	// secret.
	maxPiece = 200_000
)

// A Question is one that Claude Code asks Desktop about a file or a folder.
type Question struct {
	// Kind is AnalyzeCodebase, CodeReview, DebugWithBrowser or AnalyzePerformance.
	Kind           string
	Path, Question string
	// Base, if set, is a git ref whose diff is added to the context.
	Base string
	// URL, if set, is a page that is loaded, and whose errors and timings are added to the context.
	URL string
}

// Ask gathers a question's context, and posts both to Desktop.
func (s *Service) Ask(ctx context.Context, q Question) (Trigger, error) {
	place, info, err := s.policy.Existing(cmp.Or(q.Path, "."), policy.AsFileOrFolder)
	if err != nil {
		return Trigger{}, err
	}
	if q.Kind == DebugWithBrowser && q.URL == "" {
		return Trigger{}, errors.New("give the page's url, such as http://localhost:3000")
	}
	pieces, err := s.gatherContext(ctx, q, place, info.Mode.IsDir())
	if err != nil {
		return Trigger{}, err
	}
	return s.postQuestion(ctx, q.Kind, cmp.Or(q.Question, defaultQuestions[q.Kind]), place.Path, pieces)
}

// postQuestion posts to Desktop a question about a path, with the pieces of its context redacted and cut to fit.
func (s *Service) postQuestion(ctx context.Context, action, question, path string, pieces []string) (Trigger, error) {
	return s.toDesktop(ctx, action, map[string]string{
		"question": question,
		"path":     policy.Portable(path),
		"context":  joinToFit(pieces, maxContext),
	})
}

// gatherContext returns the pieces of a question's context, each with a heading: the page, the diffs, and the code.
func (s *Service) gatherContext(ctx context.Context, q Question, place policy.Place, isFolder bool) ([]string, error) {
	var pieces []string
	if q.URL != "" {
		report, err := visit.Page(ctx, s.policy, q.URL)
		if err != nil {
			return nil, err
		}
		encoded, _ := json.Marshal(report, jsontext.WithIndent(" "), json.Deterministic(true)) // It came from JSON.
		pieces = append(pieces, "## The page\n"+string(encoded))
	}
	if q.Kind == CodeReview || q.Base != "" {
		diffs, err := s.diffPieces(ctx, place.Path, isFolder, q.Base)
		if err != nil {
			return nil, err
		}
		if diffs == nil && isFolder && q.Kind == CodeReview {
			return nil, fmt.Errorf("nothing differs from %s; to review commits, give a base such as main or HEAD~1",
				cmp.Or(q.Base, "HEAD"))
		}
		pieces = append(pieces, diffs...)
	}
	if !isFolder {
		piece, err := s.filePiece(place.Path)
		return append(pieces, piece), err
	}
	if q.Kind == CodeReview {
		return pieces, nil
	}
	survey, err := s.mapper.Survey(ctx, place)
	if err != nil {
		return nil, err
	}
	pieces = append(pieces, "## Map\n"+survey.Map(12_000))
	if q.URL == "" {
		pieces = append(pieces, s.keyFilePieces(place.Path)...)
	}
	return pieces, nil
}

// keyFile matches the names of the files that say most about a project: its README, its notes and its manifests.
var keyFile = lazy.Regexp(
	`(?i)^(?:readme(?:\.\w+)?|(?:claude|agents|architecture)\.md|go\.mod|package\.json|pyproject\.toml|cargo\.toml|` +
		`pom\.xml|build\.gradle(?:\.kts)?|gemfile|composer\.json|cmakelists\.txt)$`,
)

// filePiece returns a file's text under its name.
func (s *Service) filePiece(path string) (string, error) {
	content, err := files.ReadSource(s.policy, path)
	return "## " + filepath.Base(path) + "\n" + content, err
}

// keyFilePieces returns a piece for each of a folder's key files that can be read.
func (s *Service) keyFilePieces(folder string) (pieces []string) {
	entries, _ := os.ReadDir(folder) // The map reports a folder that cannot be listed.
	for _, entry := range entries {
		if !keyFile().MatchString(entry.Name()) {
			continue
		}
		if piece, err := s.filePiece(filepath.Join(folder, entry.Name())); err == nil {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

// diffPieces returns a list of the files at a path that differ from base, and then a piece for each: its diff, or the
// text of a new file. It returns nil if none differs.
func (s *Service) diffPieces(ctx context.Context, path string, isFolder bool, base string) ([]string, error) {
	folder, within := path, "."
	if !isFolder {
		folder, within = filepath.Dir(path), filepath.Base(path)
	}
	fence := sandbox.NewReadOnly(s.policy)
	defer fence.Close()
	repo, err := repository.Open(ctx, fence, folder)
	if err != nil {
		return nil, err
	}
	start, err := repo.DiffBase(ctx, base)
	if err != nil {
		return nil, err
	}
	changes, err := repo.Changes(ctx, start, within)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	pieces := []string{fmt.Sprintf("## Changed since %s (? is untracked; at most %d are shown below)\n%s",
		cmp.Or(base, "HEAD"), maxDiffedFiles, repo.List(changes, 3*maxDiffedFiles))}
	var tracked []string
	for _, c := range changes[:min(len(changes), maxDiffedFiles)] {
		if c.Status != repository.Untracked {
			tracked = append(tracked, c.Path)
		} else if content, err := files.ReadSource(s.policy, filepath.Join(folder, c.Path)); err == nil {
			pieces = append(pieces, "## New file "+c.Path+"\n"+content)
		}
	}
	diffs, err := repo.Diffs(ctx, start, tracked)
	return append(pieces, diffs...), err
}

// joinToFit redacts the pieces, and joins them into a text of at most size bytes of JSON. Each piece gets an equal
// share, and what a short one leaves goes to the longer ones.
func joinToFit(pieces []string, size int) string {
	const cutNote = "\n[cut to fit]"
	shortestFirst := make([]int, len(pieces))
	for i, piece := range pieces {
		shortestFirst[i] = i
		pieces[i] = redact.String(reply.Prefix(piece, maxPiece))
	}
	slices.SortFunc(shortestFirst, func(a, b int) int { return len(pieces[a]) - len(pieces[b]) })
	for done, i := range shortestFirst {
		share := size / (len(pieces) - done)
		if kept := reply.FitJSON(pieces[i], max(share-2*len(cutNote), 0)); kept != pieces[i] {
			pieces[i] = kept + cutNote
		}
		size -= reply.JSONSize(pieces[i]) + 2
	}
	return strings.Join(pieces, "\n\n")
}
