package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/symbols"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// ProjectInfo asks a worker if one is alive, since its side has the project's git and reads its files faster.
func (s *Service) ProjectInfo(ctx context.Context, path string) (string, error) {
	folder, err := s.folder(path)
	if err != nil {
		return "", err
	}
	box, err := s.mailbox(ctx)
	if err != nil || !slices.ContainsFunc(box.Workers(ctx), func(beat mailbox.Beat) bool {
		_, err := s.policy.Narrowed(beat.Grant).Resolve(folder, policy.Read)
		return err == nil
	}) {
		place, err := s.policy.Folder(folder)
		if err != nil {
			return "", err
		}
		return projectInfo(ctx, s.policy, place)
	}
	t, err := s.post(
		ctx,
		&mailbox.Message{
			Queue:      mailbox.Info,
			Action:     "project_info",
			Parameters: map[string]string{"path": folder},
			Grant:      new(s.policy.Grant()),
		},
		"",
	)
	if err == nil {
		t, err = s.Status(ctx, t.ID, longestWait, 0)
	}
	if t.Status == mailbox.Failed {
		return "", errors.New(t.Result)
	}
	return cmp.Or(t.Result, "The worker has not answered yet; check_trigger_status gives its answer under "+t.ID), err
}

func projectInfo(ctx context.Context, p *policy.Policy, place policy.Place) (string, error) {
	history := make(chan string, 1)
	go func() { history <- gitSummary(ctx, p, place.Path) }()
	names, _, err := walk.Collect(ctx, p, place, walk.Options{}, func(e walk.Entry) (string, bool) {
		if language := outline.LanguageOf(e.Name); language != nil && e.Type.IsRegular() {
			return language.Name, true
		}
		return "", false
	})
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	languages := slices.SortedFunc(
		maps.Keys(counts),
		func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) },
	)
	for i, name := range languages {
		languages[i] = fmt.Sprintf("%s (%s)", name, reply.Count(counts[name], "file"))
	}
	layout, failure := repoMap(ctx, p, place.Path, 6000)
	return redact.String(
			fmt.Sprintf(
				"%s\nLanguages: %s\n\n%s",
				<-history,
				cmp.Or(strings.Join(languages, ", "), "none known"),
				layout,
			),
		), errors.Join(
			err,
			failure,
		)
}

func repoMap(ctx context.Context, p *policy.Policy, folder string, size int) (string, error) {
	return symbols.New(p, files.New(p, nil, room), nil, nil, room).Map(ctx, symbols.Question{Path: folder, Limit: size})
}

func gitSummary(ctx context.Context, p *policy.Policy, folder string) string {
	r, err := openRepository(ctx, p, folder)
	if err != nil {
		return "No history: " + err.Error() + "\n"
	}
	defer r.close()
	branch, _ := r.git(
		ctx,
		"symbolic-ref",
		"--short",
		"HEAD",
	) // it fails on a detached head, and the log before the first commit
	commits, _ := r.git(ctx, "log", "-10", "--no-color", "--date=short", "--format=%h %ad %<(120,trunc)%s", "--", ".")
	start, _ := r.start(ctx, "")
	changes, err := r.changes(ctx, start, ".")
	changed := listed(changes, 60)
	if err != nil {
		changed = err.Error() + "\n"
	}
	summary := fmt.Sprintf(
		"Branch: %s\n\nUncommitted changes:\n%s\nRecent commits:\n",
		cmp.Or(strings.TrimSpace(branch), "none (a detached head)"),
		changed,
	)
	for line := range strings.Lines(cmp.Or(commits, "none")) {
		summary += strings.TrimSpace(line) + "\n"
	}
	return summary
}
