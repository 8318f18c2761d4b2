// Package project tells a newcomer to a project what they need first. Start at Describe.
package project

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/repository"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/skillfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// mapSize is small, in bytes, since code_analysis gives a larger map.
const mapSize = 2000

// Describe returns a folder's git status, its commands, its instructions for agents, its skills and its map. Git runs
// in the fence, which must be a read-only one.
func Describe(ctx context.Context, fence *sandbox.Fence, mapper *repomap.Mapper, folder policy.Place) (string, error) {
	p := fence.Policy()
	history := make(chan string, 1)
	go func() { history <- gitSummary(ctx, fence, folder) }()
	survey, err := mapper.Survey(ctx, folder)
	if err != nil {
		return "", err
	}
	info := <-history + "Languages: " + survey.Languages() + "\n" +
		section("Build and test", commands(p, folder.Path)) +
		instructions(p, folder, survey.Paths) +
		section("Skills, to read when one fits", skills(p, folder.Path)) +
		section("Map", []string{survey.Map(mapSize)})
	return strings.TrimSuffix(info, "\n"), nil
}

// section returns lines under a heading, or "" if there are none.
func section(heading string, lines []string) string {
	if lines == nil {
		return ""
	}
	return "\n==> " + heading + " <==\n" + strings.Join(lines, "\n") + "\n"
}

// foldersDownTo returns the folders from a place's allowed folder down to the place itself.
func foldersDownTo(place policy.Place) []string {
	if len(place.Path) <= len(place.Root) {
		return []string{place.Path}
	}
	return append(foldersDownTo(policy.Place{Path: filepath.Dir(place.Path), Root: place.Root}), place.Path)
}

// gitSummary returns a folder's state in git, or the reason that it has none.
func gitSummary(ctx context.Context, fence *sandbox.Fence, folder policy.Place) string {
	if !slices.ContainsFunc(
		foldersDownTo(folder),
		func(above string) bool { return ondisk.Exists(filepath.Join(above, ".git")) },
	) {
		return "No git repository in the allowed folders holds it.\n"
	}
	repo, err := repository.Open(ctx, fence, folder.Path)
	if err != nil {
		return "No history: " + err.Error() + "\n"
	}
	return repo.Summary(ctx)
}

// skills returns a line for each of a project's skills.
func skills(p *policy.Policy, folder string) (lines []string) {
	const maxSkills, maxDescription = 30, 200
	paths := skillfile.InProject(p, folder)
	for i, path := range paths {
		if len(lines) == maxSkills {
			return append(lines, fmt.Sprintf("[and %d more]", len(paths)-i))
		}
		text, _ := files.ReadSource(p, path) // An empty one does not parse.
		if file, err := skillfile.Parse(text); err == nil {
			lines = append(lines, reply.OneLine(p.Shown(path))+": "+reply.Clip(file.Description(), maxDescription))
		}
	}
	return lines
}
