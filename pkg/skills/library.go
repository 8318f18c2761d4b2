package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	noteRoom = 4000
	// Among more skills than this, a search may miss an edit for staleFor. A new or removed skill shows at once.
	manySkills, staleFor = 300, 2 * time.Second
)

// A Library is the built-in skills and those under SKILLS_PATH, as they are at each call. It is safe for concurrent use.
type Library struct {
	policy    *policy.Policy
	approvals *approval.Store
	keys      Keys
	engine    *engine.Engine
	budget    int

	mu          sync.Mutex
	quarantines []string
	sightings   map[string]*sighting
	found       []*Skill
	// evidence is the trusted keys and the approvals, by which skills was settled.
	keyNames, standing []string
	skills             []*Skill
	checked            time.Time
	finder             finder
}

// Open reads nothing yet. Replies stay within maxReply bytes. A program that executes skills calls sandbox.Serve first in its main.
func Open(p *policy.Policy, log *audit.Log, maxReply int) *Library {
	return &Library{
		policy:    p,
		approvals: approval.Open(p, log),
		keys:      KeysIn(p.Home),
		engine:    engine.New(p),
		budget:    maxReply - noteRoom,
	}
}

// Close ends any code that is running.
func (l *Library) Close() { l.engine.Close() }

// Discover gives every enabled skill by name, the broken ones too.
func (l *Library) Discover() []*Skill {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh(true)
	return l.skills
}

// refresh looks only at the folders that hold other folders, unless it must be exact or can afford to be.
func (l *Library) refresh(exact bool) {
	standing, _ := l.approvals.Standing(approvalKind) // without them, skills only stay unapproved
	keyNames, _ := filepath.Glob(filepath.Join(string(l.keys), "*.pub"))
	if !slices.Equal(keyNames, l.keyNames) {
		l.sightings, l.keyNames = nil, keyNames
	}
	isSame := l.sightings != nil && slices.Equal(standing, l.standing)
	if isSame && !exact && len(l.found) > manySkills && time.Since(l.checked) < staleFor && l.shelvesHold() {
		return
	}
	x := search{Library: l, before: l.sightings, seen: map[string]*sighting{}}
	l.quarantines = nil
	for _, root := range l.policy.SkillsPath {
		l.quarantines = append(l.quarantines, policy.RealPath(filepath.Join(root, quarantineFolder)))
	}
	for _, root := range l.policy.SkillsPath {
		if _, err := os.Stat(root); err == nil {
			x.visit(policy.RealPath(root), "", false, 0)
		}
	}
	if !isSame || !slices.Equal(x.found, l.found) {
		l.skills = slices.DeleteFunc(
			settle(x.found, func(s *Skill) bool { return slices.Contains(standing, s.subject()) }),
			func(s *Skill) bool {
				return len(l.policy.EnabledSkills) > 0 &&
					!slices.ContainsFunc(
						l.policy.EnabledSkills,
						func(name string) bool { return tidyName(name) == s.Name || name == "all" || name == "*" },
					)
			},
		)
		l.finder.isStale = true
	}
	l.sightings, l.found, l.standing, l.checked = x.seen, x.found, standing, time.Now()
}

func (l *Library) shelvesHold() bool {
	for _, s := range l.sightings {
		if s.skill == nil && !s.holds() {
			return false
		}
	}
	return true
}

// usable gives a copy of the skill with a name. Its files are read again when it is used, so its text may be out of date.
func (l *Library) usable(name string) (Skill, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var found *Skill
	for _, exact := range []bool{false, true} {
		l.refresh(exact)
		if i, exists := slices.BinarySearchFunc(
			l.skills,
			tidyName(name),
			func(s *Skill, name string) int { return strings.Compare(s.Name, name) },
		); exists {
			if found = l.skills[i]; found.Problem == "" && (found.Folder == "" || l.isCurrent(found)) {
				break
			}
		} else {
			found = nil
		}
	}
	if found == nil {
		var names []string
		for _, s := range l.skills {
			names = append(names, s.Name)
		}
		return Skill{}, fmt.Errorf(
			"there is no skill %.80q; did you mean %q? find_skills searches them",
			name,
			spelling.Nearest(name, names),
		)
	}
	if found.Problem != "" {
		return Skill{}, fmt.Errorf("the skill %s cannot be used: %s", found.Name, found.Problem)
	}
	return *found, nil
}

func (l *Library) isCurrent(s *Skill) bool {
	seen := l.sightings[policy.RealPath(s.Folder)]
	return seen != nil && seen.holds()
}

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

func (s *Skill) listed() Listed {
	const longest = 1024
	l := Listed{s.Name, s.Category, s.Trust, reply.Clip(s.Description, longest), s.Manifest != nil, s.Problem, s.Note}
	if s.isVeiled() {
		l.Category, l.Description = Untrusted, "Not shown until the person approves it; apply_skill asks them."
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
}

// List gives a page of the skills in a category, or of all.
func (l *Library) List(category string, offset int) Listing {
	const pageSize = 100
	listing, room := Listing{Skills: []Listed{}}, l.budget
	for _, s := range l.Discover() {
		listed := s.listed()
		if category != "" && !strings.EqualFold(strings.TrimSpace(category), listed.Category) {
			continue
		}
		if listing.Total++; listing.Total <= offset || listing.NextOffset > 0 {
			continue
		}
		if room -= reply.JSONSize(listed); room < 0 || len(listing.Skills) == pageSize {
			listing.NextOffset = listing.Total - 1
		} else {
			listing.Skills = append(listing.Skills, listed)
		}
	}
	return listing
}

// Prompts gives the description of each skill that is instructions and needs no approval, by its name.
func (l *Library) Prompts() map[string]string {
	prompts := map[string]string{}
	for _, s := range l.Discover() {
		if s.Problem == "" && s.Manifest == nil && !s.isVeiled() {
			prompts[s.Name] = s.listed().Description
		}
	}
	return prompts
}
