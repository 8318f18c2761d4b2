package relay

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/project"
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
		return s.askWorker(ctx, projectInfoAction, map[string]string{"path": folder})
	}
	place, err := s.policy.Folder(folder)
	if err != nil {
		return "", err
	}
	return projectInfo(ctx, s.policy, s.mapper, place)
}

// projectInfo makes a project's summary on this side, with its secrets masked.
func projectInfo(ctx context.Context, p *policy.Policy, mapper *repomap.Mapper, folder policy.Place) (string, error) {
	fence := sandbox.NewReadOnly(p)
	defer fence.Close()
	summary, err := project.Describe(ctx, fence, mapper, folder)
	return redact.String(summary), err
}
