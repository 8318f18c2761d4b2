package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// ProjectInfo returns a summary of a project: its git state, languages and layout. It asks a live worker that may read
// the folder if there is one, since that side has the project's git and reads its files faster.
func (s *Service) ProjectInfo(ctx context.Context, path string) (string, error) {
	folder, err := s.portableFolder(path)
	if err != nil {
		return "", err
	}
	if s.hasWorkerFor(ctx, folder) {
		return s.projectInfoFromWorker(ctx, folder)
	}
	place, err := s.policy.Folder(folder)
	if err != nil {
		return "", err
	}
	return projectInfo(ctx, s.policy, place)
}

// hasWorkerFor reports whether a worker is alive whose side also allows a folder.
func (s *Service) hasWorkerFor(ctx context.Context, folder string) bool {
	box, err := s.mailbox(ctx)
	return err == nil && slices.ContainsFunc(box.Workers(ctx), func(beat mailbox.Beat) bool {
		_, err := s.policy.Narrowed(beat.Grant).Resolve(folder, policy.Read)
		return err == nil
	})
}

// projectInfoFromWorker asks a worker for a project's summary, and waits up to maxWait for it.
func (s *Service) projectInfoFromWorker(ctx context.Context, folder string) (string, error) {
	m := mailbox.Message{
		Queue:      mailbox.Info,
		Action:     "project_info",
		Parameters: map[string]string{"path": folder},
		Grant:      new(s.policy.Grant()),
	}
	if _, err := s.post(ctx, &m, ""); err != nil {
		return "", err
	}
	t, err := s.Status(ctx, m.ID, maxWait, 0)
	if err != nil {
		return "", err
	}
	if t.Status == mailbox.Failed {
		return "", errors.New(t.Result)
	}
	return cmp.Or(t.Result, "The worker has not answered yet; check_trigger_status gives its answer under "+t.ID), nil
}

// projectInfo makes a project's summary on this side, with its secrets masked.
func projectInfo(ctx context.Context, p *policy.Policy, folder policy.Place) (string, error) {
	history := make(chan string, 1)
	go func() { history <- gitSummary(ctx, p, folder.Path) }()
	languages, languagesErr := languageSummary(ctx, p, folder)
	layout, layoutErr := repomap.Build(ctx, p, folder, 6000)
	summary := fmt.Sprintf("%s\nLanguages: %s\n\n%s", <-history, languages, layout)
	return redact.String(summary), errors.Join(languagesErr, layoutErr)
}

// languageSummary returns the languages in a folder with their counts of files, the most used first.
func languageSummary(ctx context.Context, p *policy.Policy, folder policy.Place) (string, error) {
	names, _, err := walk.Collect(ctx, p, folder, walk.Options{}, func(e walk.Entry) (string, bool) {
		if language := outline.LanguageOf(e.Name); language != nil && e.Type.IsRegular() {
			return language.Name, true
		}
		return "", false
	})
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	languages := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	for i, name := range languages {
		languages[i] = fmt.Sprintf("%s (%s)", name, reply.Count(counts[name], "file"))
	}
	return cmp.Or(strings.Join(languages, ", "), "none known"), err
}

// gitSummary returns a folder's branch, uncommitted changes and recent commits, or the reason that it has none.
func gitSummary(ctx context.Context, p *policy.Policy, folder string) string {
	repo, err := openRepository(ctx, p, folder)
	if err != nil {
		return "No history: " + err.Error() + "\n"
	}
	defer repo.close()
	// The first of these fails on a detached head, and the second before the first commit.
	branch, _ := repo.git(ctx, "symbolic-ref", "--short", "HEAD")
	log, _ := repo.git(ctx, "log", "-10", "--no-color", "--date=short", "--format=%h %ad %<(120,trunc)%s", "--", ".")
	start, _ := repo.diffBase(ctx, "")
	changes, err := repo.changes(ctx, start, ".")
	changed := formatChanges(changes, 60)
	if err != nil {
		changed = err.Error() + "\n"
	}
	branch = cmp.Or(strings.TrimSpace(branch), "none (a detached head)")
	summary := fmt.Sprintf("Branch: %s\n\nUncommitted changes:\n%s\nRecent commits:\n", branch, changed)
	for line := range strings.Lines(cmp.Or(log, "none")) {
		summary += strings.TrimSpace(line) + "\n"
	}
	return summary
}
