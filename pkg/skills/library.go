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
	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// noteRoom is the part of a reply that is kept for the headings and notes around a skill's text.
	noteRoom = 4000
	// Among more skills than this, a search may miss an edit for staleFor. A new or removed skill shows at once.
	manySkills, staleFor = 300, 2 * time.Second
)

// A Library is the built-in skills, those under SKILLS_PATH and the projects', as they are at each call. It is safe for
// concurrent use.
type Library struct {
	policy    *policy.Policy
	approvals *approval.Store
	keys      Keys
	engine    *engine.Engine
	budget    reply.Budget
	// meanings has those of the skills' descriptions and triggers.
	meanings *meaning.List
	// interrupted has, by a skill's hash, the hosts that the person had allowed a run which then ended for a question.
	interrupted sync.Map

	mu sync.Mutex
	// quarantines are the real paths of the untrusted folders.
	quarantines []string
	// folders and found are the result of the latest search of the disk.
	folders map[string]*folderState
	found   []*Skill
	// keyNames and standing are the files of the trusted keys and the subjects of the approvals at that time.
	keyNames, standing []string
	// skills are the enabled ones, with the built-in ones among them, sorted by name.
	skills  []*Skill
	checked time.Time
	finder  finder
}

// Open returns the library of a policy, and reads nothing yet. Replies stay within maxReply bytes. A program that
// executes skills calls sandbox.Serve first in its main.
func Open(p *policy.Policy, log *audit.Log, maxReply int) *Library {
	return &Library{
		policy:    p,
		approvals: approval.Open(p, log),
		keys:      KeysIn(p.Home),
		engine:    engine.New(p),
		meanings:  meaning.NewList(meaning.New(p.ModelFolder())),
		budget:    reply.Budget(maxReply - noteRoom),
	}
}

// Close ends any code that is running.
func (l *Library) Close() { l.engine.Close() }

// Discover returns every enabled skill, sorted by name, the broken ones too. Callers must not change them.
func (l *Library) Discover() []*Skill {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh(true)
	return l.skills
}

// refresh brings l.skills up to date with the disk. Unless it must be exact, a large library that was searched a moment
// ago is only checked for new and removed skills. The caller holds l.mu.
func (l *Library) refresh(exact bool) {
	standing, _ := l.approvals.Standing(approvalKind) // without them, skills only stay unapproved
	keyNames, _ := filepath.Glob(filepath.Join(string(l.keys), "*.pub"))
	if !slices.Equal(keyNames, l.keyNames) {
		l.folders = nil
		l.keyNames = keyNames
	}
	isSame := l.folders != nil && slices.Equal(standing, l.standing)
	maySkipEdits := !exact && len(l.found) > manySkills && time.Since(l.checked) < staleFor
	if isSame && maySkipEdits && l.parentFoldersUnchanged() {
		return
	}
	x := search{Library: l, before: l.folders, seen: map[string]*folderState{}}
	l.quarantines = nil
	for _, root := range l.policy.SkillsPath {
		l.quarantines = append(l.quarantines, policy.RealPath(filepath.Join(root, quarantineFolder)))
	}
	for _, root := range l.policy.SkillsPath {
		if _, err := os.Stat(root); err == nil {
			x.visit(policy.RealPath(root), "", false, 0)
		}
	}
	x.visitProjects()
	if !isSame || !slices.Equal(x.found, l.found) {
		settled := settle(x.found, func(s *Skill) bool { return slices.Contains(standing, s.subject()) })
		l.skills = slices.DeleteFunc(settled, func(s *Skill) bool { return !l.isEnabled(s) })
		l.finder.isStale = true
	}
	l.folders = x.seen
	l.found = x.found
	l.standing = standing
	l.checked = time.Now()
}

// parentFoldersUnchanged reports whether the folders that hold skills are as they were, so that no skill has come or
// gone.
func (l *Library) parentFoldersUnchanged() bool {
	for _, s := range l.folders {
		if s.skill == nil && !s.holds() {
			return false
		}
	}
	return true
}

// usable returns a copy of the skill with this name or title, or an error if there is none or it is broken.
func (l *Library) usable(name string) (Skill, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh(false)
	found := l.named(name)
	if found == nil || found.Problem != "" || !l.isCurrent(found) {
		l.refresh(true)
		found = l.named(name)
	}
	if found == nil {
		var err error
		found, err = titled(l.skills, name)
		if err != nil {
			return Skill{}, err
		}
	}
	if found == nil {
		var names []string
		for _, s := range l.skills {
			names = append(names, s.Name)
		}
		return Skill{}, fmt.Errorf("there is no skill %.80q; did you mean %q? find_skills searches them", name,
			spelling.Nearest(name, names))
	}
	if found.Problem != "" {
		return Skill{}, fmt.Errorf("the skill %s cannot be used: %s", found.Name, found.Problem)
	}
	return *found, nil
}

// isCurrent reports whether a skill's files are as they were when it was read. Those of a built-in skill always are.
func (l *Library) isCurrent(s *Skill) bool {
	if s.Folder == "" {
		return true
	}
	seen := l.folders[policy.RealPath(s.Folder)]
	return seen != nil && seen.holds()
}

// named returns the skill with this name, or nil. The caller holds l.mu.
func (l *Library) named(name string) *Skill {
	byName := func(s *Skill, name string) int { return strings.Compare(s.Name, name) }
	if i, exists := slices.BinarySearchFunc(l.skills, tidyName(name), byName); exists {
		return l.skills[i]
	}
	return nil
}

// isEnabled reports whether ENABLED_SKILLS lets a skill be offered.
func (l *Library) isEnabled(s *Skill) bool {
	namesIt := func(name string) bool { return tidyName(name) == s.Name || name == "all" || name == "*" }
	return len(l.policy.EnabledSkills) == 0 || slices.ContainsFunc(l.policy.EnabledSkills, namesIt)
}
