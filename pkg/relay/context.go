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
	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// The questions that come with context.
const (
	AnalyzeCodebase    = "analyze_codebase"
	CodeReview         = "code_review"
	DebugWithBrowser   = "debug_with_browser_context"
	AnalyzePerformance = "analyze_performance"
)

var usualQuestions = map[string]string{
	AnalyzeCodebase:    "How is this code organised, and what are its main risks?",
	CodeReview:         "Review this change. List its faults, the worst first, each with its file and a fix.",
	DebugWithBrowser:   "What is going wrong on this page, and where in the code should it be fixed?",
	AnalyzePerformance: "What is slow here, and what would help most?",
}

const (
	contextRoom  = 34_000
	mostDiffed   = 60
	longestPiece = 200_000 // more than is kept, so that no cut exposes half of a secret
)

// A Question is one of Claude Code's, about a file or a folder.
type Question struct{ Kind, Path, Question, Base, URL string }

// Ask gathers a question's context, and posts both to Desktop.
func (s *Service) Ask(ctx context.Context, q Question) (Trigger, error) {
	place, info, err := s.policy.Existing(cmp.Or(q.Path, "."), policy.AsFileOrFolder)
	isFolder := info.Mode.IsDir()
	if err != nil {
		return Trigger{}, err
	} else if q.Kind == DebugWithBrowser && q.URL == "" {
		return Trigger{}, errors.New("give the page's url, such as http://localhost:3000")
	}
	var pieces []string
	if q.URL != "" {
		record, err := app.Visit(ctx, s.policy, q.URL)
		if err != nil {
			return Trigger{}, err
		}
		visit, _ := json.Marshal(record, jsontext.WithIndent(" "), json.Deterministic(true)) // it was decoded from JSON
		pieces = append(pieces, "## The page\n"+string(visit))
	}
	if q.Kind == CodeReview || q.Base != "" {
		diffs, err := s.diffs(ctx, place.Path, isFolder, q.Base)
		if err != nil {
			return Trigger{}, err
		} else if diffs == nil && isFolder && q.Kind == CodeReview {
			return Trigger{}, fmt.Errorf(
				"nothing differs from %s; to review commits, give a base such as main or HEAD~1",
				cmp.Or(q.Base, "HEAD"),
			)
		}
		pieces = append(pieces, diffs...)
	}
	if !isFolder || q.Kind != CodeReview {
		code, err := s.code(ctx, place.Path, isFolder, q.URL == "")
		if err != nil {
			return Trigger{}, err
		}
		pieces = append(pieces, code...)
	}
	return s.toDesktop(ctx, q.Kind, map[string]string{
		"question": cmp.Or(
			q.Question,
			usualQuestions[q.Kind],
		),
		"path":    policy.Portable(place.Path),
		"context": shareRoom(pieces, contextRoom),
	})
}

var keyFile = lazy.Regexp(
	`(?i)^(?:readme(?:\.\w+)?|(?:claude|agents|architecture)\.md|go\.mod|package\.json|pyproject\.toml|cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|gemfile|composer\.json|cmakelists\.txt)$`,
)

func (s *Service) code(ctx context.Context, path string, isFolder, withKeyFiles bool) ([]string, error) {
	if !isFolder {
		content, err := files.Source(s.policy, path)
		return []string{"## " + filepath.Base(path) + "\n" + content}, err
	}
	layout, err := repoMap(ctx, s.policy, path, 12_000)
	pieces := []string{"## Map\n" + layout}
	entries, _ := os.ReadDir(path) // the map has said why not
	for _, entry := range entries {
		if withKeyFiles && keyFile().MatchString(entry.Name()) {
			if content, err := files.Source(s.policy, filepath.Join(path, entry.Name())); err == nil {
				pieces = append(pieces, "## "+entry.Name()+"\n"+content)
			}
		}
	}
	return pieces, err
}

// diffs gives a list of the changed files, and then a piece for each.
func (s *Service) diffs(ctx context.Context, path string, isFolder bool, base string) ([]string, error) {
	within := "."
	if !isFolder {
		path, within = filepath.Dir(path), filepath.Base(path)
	}
	r, err := openRepository(ctx, s.policy, path)
	if err != nil {
		return nil, err
	}
	defer r.close()
	start, err := r.start(ctx, base)
	if err != nil {
		return nil, err
	}
	changes, err := r.changes(ctx, start, within)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	pieces := []string{
		fmt.Sprintf(
			"## Changed since %s (? is untracked; at most %d are shown below)\n%s",
			cmp.Or(base, "HEAD"),
			mostDiffed,
			listed(changes, 3*mostDiffed),
		),
	}
	var tracked []string
	for _, c := range changes[:min(len(changes), mostDiffed)] {
		if c.letter != "?" {
			tracked = append(tracked, c.path)
		} else if content, err := files.Source(s.policy, filepath.Join(path, c.path)); err == nil {
			pieces = append(pieces, "## New file "+c.path+"\n"+content)
		}
	}
	if tracked == nil {
		return pieces, nil
	}
	// A changed file can have become a folder, and a path stands for all that is below it.
	diff, err := r.git(
		ctx,
		slices.Concat(diffFlags, []string{"--src-prefix=a/", "--dst-prefix=b/", start, "--"}, tracked)...)
	for piece := range strings.SplitSeq("\n"+diff, "\ndiff --git ") {
		if header, _, _ := strings.Cut(
			piece,
			"\n",
		); slices.ContainsFunc(
			tracked,
			func(path string) bool { return header == "a/"+path+" b/"+path },
		) {
			pieces = append(pieces, "diff --git "+redact.KeysInDiff(piece))
		}
	}
	return pieces, err
}

// shareRoom redacts the pieces, and cuts the longest so that each gets its share.
func shareRoom(pieces []string, room int) string {
	order := make([]int, len(pieces))
	for i := range pieces {
		order[i], pieces[i] = i, redact.String(reply.Prefix(pieces[i], longestPiece))
	}
	slices.SortFunc(order, func(a, b int) int { return len(pieces[a]) - len(pieces[b]) })
	const cut = "\n[cut to fit]"
	for done, i := range order {
		if kept := fitting(pieces[i], max(room/(len(order)-done)-2*len(cut), 0)); kept != pieces[i] {
			pieces[i] = kept + cut
		}
		room -= reply.JSONSize(pieces[i]) + 2
	}
	return strings.Join(pieces, "\n\n")
}
