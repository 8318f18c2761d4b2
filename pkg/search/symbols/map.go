package symbols

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/project"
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
	survey, err := s.mapper.Survey(ctx, place)
	if err != nil {
		return "", err
	}
	return survey.Map(q.Limit), nil
}

// ProjectInfo returns what a newcomer to the project in a folder needs first. For a file, it takes the file's project.
func (s *Service) ProjectInfo(ctx context.Context, path string) (string, error) {
	place, info, err := s.files.Existing(path)
	if err != nil {
		return "", err
	}
	if !info.Mode.IsDir() {
		place.Path = s.servers.ProjectOf(place)
	}
	return project.Describe(ctx, s.servers.Fence(), s.mapper, place)
}
