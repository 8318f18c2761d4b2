package symbols

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
)

// Map returns a folder's layout and its most used symbols, in about q.Limit bytes. For a file it returns the outline.
func (s *Service) Map(ctx context.Context, q Question) (string, error) {
	place, info, err := s.files.Existing(q.Path)
	if err != nil {
		return "", err
	}
	if !info.Mode.IsDir() {
		return s.Outline(ctx, Question{Path: q.Path})
	}
	return repomap.Build(ctx, s.policy, place, q.Limit)
}
