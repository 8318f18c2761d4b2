package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/project"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// ProjectInfo returns what project.Describe says of a folder. It asks a live worker that may read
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
	fence := sandbox.NewReadOnly(p)
	defer fence.Close()
	summary, err := project.Describe(ctx, fence, repomap.New(p), folder)
	return redact.String(summary), err
}
