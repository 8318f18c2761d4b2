package skills

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A Listed is a skill as the model may see it.
type Listed struct {
	Name        string `json:"name"`
	Category    string `json:"category"`
	Trust       string `json:"trust"`
	Description string `json:"description"`
	IsCode      bool   `json:"code,omitzero"`
	Problem     string `json:"problem,omitempty"`
	Note        string `json:"note,omitempty"`
}

// listed returns what the model may see of a skill, which is no text of its own until it is approved.
func (s *Skill) listed() Listed {
	const maxDescription = 1024
	l := Listed{
		Name:        s.Name,
		Category:    s.Category,
		Trust:       s.Trust,
		Description: reply.Clip(s.Description, maxDescription),
		IsCode:      s.Manifest != nil,
		Problem:     s.Problem,
		Note:        s.Note,
	}
	if s.awaitsApproval() {
		l.Category = Untrusted
		l.Description = "Not shown until the person approves it; apply_skill asks them."
	}
	if s.Problem != "" {
		l.Description = "Broken: " + s.Problem
	}
	return l
}

// A Listing is a page of skills.
type Listing struct {
	Skills     []Listed `json:"skills"`
	Total      int      `json:"total,omitzero"`
	NextOffset int      `json:"nextOffset,omitzero"`
	Note       string   `json:"note,omitempty"`
}

// List returns a page of the skills in a category, or of all.
func (l *Library) List(category string, offset int) Listing {
	const pageSize = 100
	listing := Listing{Skills: []Listed{}}
	budget := l.budget
	for _, s := range l.Discover() {
		listed := s.listed()
		if category != "" && !strings.EqualFold(strings.TrimSpace(category), listed.Category) {
			continue
		}
		index := listing.Total
		listing.Total++
		if index < offset || listing.NextOffset > 0 {
			continue
		}
		if len(listing.Skills) < pageSize && budget.Spend(reply.JSONSize(listed)) {
			listing.Skills = append(listing.Skills, listed)
		} else {
			listing.NextOffset = index
		}
	}
	return listing
}

// Prompts returns the description of each skill that is instructions, needs no approval and is no project's, by its
// name.
func (l *Library) Prompts() map[string]string {
	prompts := map[string]string{}
	for _, s := range l.Discover() {
		if s.Problem == "" && s.Manifest == nil && !s.awaitsApproval() && s.Trust != Project {
			prompts[s.Name] = s.listed().Description
		}
	}
	return prompts
}
