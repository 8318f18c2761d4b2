package supervise

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/guarded"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// installPrefix starts the name under which judged content waits for a moment. No command may touch such a name.
const installPrefix = ".drawbridge-judged-"

// A guard is what a Run knows of the never-writable paths that its command has touched. A command never has a handle on
// such a file. It writes to a stand-in, and only bytes that have been judged are put in the file's place.
type guard struct {
	check *policy.CommandCheck
	// staged has the stand-ins, by the paths that they stand for.
	staged map[string]stagedFile
	// removed has the files that the command has taken away, by their paths. Whether one goes with its whole project,
	// or comes back changed, shows only later.
	removed map[string]guarded.Change
	// wasProject says of folders whether they held a project before the command.
	wasProject map[string]bool
	approved   map[[sha256.Size]byte]bool

	question *question
	// asked is closed while there is a question.
	asked chan struct{}
	// refusal says why the command was stopped, if it was.
	refusal string

	// attendants is how many calls wait for the command, and would pass its questions on.
	attendants int

	isStopped, hasEnded, hasRefusals bool
	// usedNetwork says that it has made a socket where the whole network is allowed, and hasSent that it has gone
	// through the proxy for more than a git fetch.
	usedNetwork, hasSent bool
}

type stagedFile struct {
	standIn *os.File
	rule    string
	// hasPlaceholder says that an empty file is at its path meanwhile.
	hasPlaceholder bool
}

func newGuard(p *policy.Policy) guard {
	return guard{
		check: p.NewCommandCheck(), staged: map[string]stagedFile{}, removed: map[string]guarded.Change{},
		wasProject: map[string]bool{}, approved: map[[sha256.Size]byte]bool{}, asked: make(chan struct{}),
	}
}

// noteProject notes whether the folder that a path's .git or the like lies in holds a project, before that is touched.
func (g *guard) noteProject(path string) {
	if !strings.Contains(path, "/.") { // Each such name starts with a dot.
		return
	}
	if folder := policy.ProjectOf(path); folder != "" {
		g.noteProjectIn(folder)
	}
}

func (g *guard) noteProjectIn(folder string) {
	if _, isKnown := g.wasProject[folder]; !isKnown {
		g.wasProject[folder] = policy.HoldsProject(folder)
	}
}

// changeTo returns the change that would put content at a never-writable path.
func (r *Run) changeTo(path, rule string, after *guarded.Content) (guarded.Change, error) {
	c := guarded.Change{Path: path, Rule: rule, After: after, InNewProject: !r.wasProject[policy.ProjectOf(path)]}
	var err error
	if c.Before, err = guarded.Read(path); c.Before == nil {
		c.Before = r.removed[path].Before
	}
	if earlier, wasRemoved := r.supervisor.removedConfigs.Load(path); c.Before == nil && after != nil && wasRemoved {
		c.Before, _ = earlier.(*guarded.Content)
	}
	return c, err
}

// digestOf names a change by its path and what it leaves there.
func digestOf(c guarded.Change) [sha256.Size]byte {
	if c.After == nil {
		return sha256.Sum256([]byte(c.Path))
	}
	return sha256.Sum256(fmt.Appendf(nil, "%s\x00%v\x00%s", c.Path, c.After.Mode, c.After.Data))
}

// judge returns nil if all of these changes may be made. Otherwise it asks the person, and calls onYes if they agree.
func (r *Run) judge(changes []guarded.Change, onYes func()) error {
	doubtful := slices.DeleteFunc(slices.Clone(changes), func(c guarded.Change) bool {
		return r.approved[digestOf(c)] || c.IsHarmless(r.check.Policy())
	})
	if len(doubtful) == 0 {
		return nil
	}
	about := "to change " + reply.OneLine(doubtful[0].Path)
	if len(doubtful) > 1 {
		about += fmt.Sprintf(" and %d more", len(doubtful)-1)
	}
	return r.ask(&question{
		request: approval.Request{
			Question: "Let a command make this change? Such a file can run code outside the fence later.",
			Subject:  undo.Show(doubtful),
		},
		about: about + fmt.Sprintf(", which is never writable without them (rule %q)", doubtful[0].Rule),
		onYes: func() {
			for _, c := range doubtful {
				r.approved[digestOf(c)] = true
			}
			if onYes != nil {
				onYes()
			}
		},
		onNo: func() { _ = r.supervisor.store.NoteRefused(doubtful) }, // Without the note, an undo asks again.
	})
}

// guardCall decides on a call that acts on a never-writable file.
func (r *Run) guardCall(call *intercept.Call, rule string) error {
	at := call.At
	staged, isStaged := r.staged[at.Path]
	switch {
	case call.Op == intercept.Open && !isStaged:
		return r.stage(call, rule)
	case call.DoOn != nil && isStaged:
		return call.DoOn(staged.standIn)
	case call.Op == intercept.Touch, call.Op == intercept.SetMode && !at.Mode.IsRegular():
		return r.changeMetadata(call)
	case call.Op == intercept.SetMode:
		c, err := r.changeTo(at.Path, rule, nil)
		if err != nil || c.Before == nil {
			return errors.Join(err, syscall.ENOENT)
		}
		c.After = &guarded.Content{Mode: call.Mode, Data: c.Before.Data}
		if err := r.judge([]guarded.Change{c}, nil); err != nil {
			return err
		}
		return r.changeMetadata(call)
	case call.Op == intercept.MakeLink:
		c, err := r.changeTo(at.Path, rule, &guarded.Content{Mode: fs.ModeSymlink, Data: []byte(call.Target)})
		if err == nil {
			err = r.judge([]guarded.Change{c}, nil)
		}
		if err != nil {
			return err
		}
		return r.install(c)
	case call.Op == intercept.Remove && staged.hasPlaceholder:
		r.unstage(at.Path)
		return nil
	case call.Op == intercept.Remove:
		return r.takeAway([]guarded.Move{{From: at.Path, FromRule: rule}}, func() error { return r.change.Remove(at) })
	}
	// A further name or a new size would get past the judging. For a hard link, programs then copy.
	return syscall.EPERM
}

// stage gives the command a stand-in for the file that it opens.
func (r *Run) stage(call *intercept.Call, rule string) error {
	const maxStaged = 256
	if len(r.staged) >= maxStaged {
		return syscall.EMFILE
	}
	standIn, err := intercept.NewStandIn()
	if err != nil {
		return err
	}
	if call.At.Exists && !call.Erases {
		err = fill(standIn, call.At.Path)
	}
	if err == nil {
		err = call.DoOn(standIn)
	}
	if err != nil {
		standIn.Close()
		return err
	}
	r.staged[call.At.Path] = stagedFile{standIn: standIn, rule: rule, hasPlaceholder: r.putPlaceholder(call.At)}
	return standIn.Chmod(call.Mode.Perm())
}

// putPlaceholder puts an empty file that cannot be run at a free name in a folder such as .git/hooks, and reports
// whether it has. Programs look for what they have just written there, in order to make it executable or to rename it.
// Where a rule is for one name, even an empty file means something.
func (r *Run) putPlaceholder(at nofollow.Located) bool {
	const mode = 0o644
	if rule, _ := r.check.Write(at.Dir.Join("any name"), false); rule == "" || at.Exists {
		return false
	}
	return r.change.Create(at, false, func() error { return create(at, &guarded.Content{Mode: mode}) }) == nil
}

// unstage forgets a stand-in, and removes its placeholder.
func (r *Run) unstage(path string) {
	staged := r.staged[path]
	delete(r.staged, path)
	staged.standIn.Close()
	if staged.hasPlaceholder {
		_ = nofollow.At(path, func(at nofollow.Located) error {
			if !at.Exists || at.Size > 0 { // The person has been at it.
				return nil
			}
			return r.change.Remove(at)
		})
	}
}

// goesOnWithStaged reports whether a call only finishes the writing of a stand-in, which is then judged afterwards.
func (r *Run) goesOnWithStaged(call *intercept.Call) bool {
	staged, isStaged := r.staged[call.At.Path]
	switch call.Op {
	case intercept.SetMode, intercept.Touch:
		return isStaged
	case intercept.Remove, intercept.Rename:
		return staged.hasPlaceholder
	}
	return false
}

// renameStaged judges a new file by the name that it gets, and not by the one that it was written under.
func (r *Run) renameStaged(from, to, rule string) error {
	standIn := r.staged[from].standIn
	if nofollow.OpenForWriting(standIn) {
		return syscall.EBUSY
	}
	content, readErr := guarded.ReadFile(standIn)
	c, err := r.changeTo(to, rule, content)
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	if rule != "" {
		if err := r.judge([]guarded.Change{c}, nil); err != nil {
			return err
		}
	}
	r.unstage(from)
	return r.install(c)
}

// fill gives a stand-in the content of the file at a path.
func fill(standIn *os.File, path string) error {
	content, err := guarded.Read(path)
	if err != nil || content == nil {
		return err
	}
	writer, err := intercept.Reopen(standIn, os.O_WRONLY)
	if err != nil {
		return err
	}
	return statefile.Fill(writer, content.Data)
}

// judgeStaged judges the stand-ins that the command has closed, and installs what passes.
func (r *Run) judgeStaged() {
	if len(r.staged) == 0 || r.question != nil || r.refusal != "" {
		return
	}
	var changes []guarded.Change
	for _, path := range slices.Sorted(maps.Keys(r.staged)) {
		staged := r.staged[path]
		if !r.hasEnded && nofollow.OpenForWriting(staged.standIn) {
			continue
		}
		after, readErr := guarded.ReadFile(staged.standIn)
		r.unstage(path)
		c, err := r.changeTo(path, staged.rule, after)
		if err := errors.Join(readErr, err); err != nil {
			r.noteUnwritten(path, err)
		} else {
			changes = append(changes, c)
		}
	}
	installAll := func() {
		for _, c := range changes {
			if err := r.install(c); err != nil {
				r.noteUnwritten(c.Path, err)
			}
		}
	}
	if r.judge(changes, installAll) == nil {
		installAll()
	}
}

// noteUnwritten tells of a file that the command believes it has written.
func (r *Run) noteUnwritten(path string, err error) {
	r.note("[fence: %s was not written: %s]", reply.OneLine(path), reply.OneLine(err.Error()))
}

// dropStaged closes the stand-ins that will never be judged.
func (r *Run) dropStaged() {
	for path := range r.staged {
		r.unstage(path)
	}
}

// install puts a change's judged content in place, in one step and as a file on which no command has a handle.
func (r *Run) install(c guarded.Change) error {
	r.stillOpen = nil
	now, _ := guarded.Read(c.Path)
	if now != nil && now.Mode == c.After.Mode && slices.Equal(now.Data, c.After.Data) {
		return nil // The command has opened it, and changed nothing.
	}
	err := r.replace(c.Path, c.After)
	if err == nil {
		delete(r.removed, c.Path)
		r.check.ForgetLinks()
	}
	return err
}

// replace puts a new file or link at a path.
func (r *Run) replace(path string, content *guarded.Content) error {
	return nofollow.At(filepath.Join(filepath.Dir(path), installPrefix+rand.Text()), func(temp nofollow.Located) error {
		err := r.change.Create(temp, false, func() error { return create(temp, content) })
		if err == nil {
			err = nofollow.At(temp.Path, func(from nofollow.Located) error {
				return nofollow.At(path, func(to nofollow.Located) error {
					return r.change.Rename(
						from,
						to,
						false,
						func() error { return from.Dir.Replace(from.Name, to.Name) },
					)
				})
			})
		}
		if err != nil {
			_ = temp.Dir.Remove(temp.Name) // It may not have been made.
		}
		return err
	})
}

// create makes a file or a link at a free name.
func create(at nofollow.Located, content *guarded.Content) error {
	if content.IsLink() {
		return at.Dir.Symlink(string(content.Data), at.Name)
	}
	file, err := at.Dir.Create(at.Name, statefile.FileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(content.Data)
	return errors.Join(err, file.Close(), at.Dir.SetMode(at.Name, content.Mode))
}

// takeAway has do remove or move never-writable files, and notes what they were.
func (r *Run) takeAway(moves []guarded.Move, do func() error) error {
	var taken []guarded.Change
	for _, m := range moves {
		if m.FromRule == "" {
			continue
		}
		c, err := r.changeTo(m.From, m.FromRule, nil)
		if err != nil && !errors.Is(err, nofollow.ErrSpecial) {
			return err
		}
		taken = append(taken, c)
	}
	if err := do(); err != nil {
		return err
	}
	for _, c := range taken {
		r.removed[c.Path] = c
		if isMoved := moves[0].To != ""; isMoved && c.Before != nil {
			r.change.NoteHad(c.Path, c.Before)
		}
	}
	return nil
}

// guardRename decides on a rename that brings or takes away never-writable files. The command may have a handle on what
// it brings, so that is replaced by a copy of the judged bytes.
func (r *Run) guardRename(call *intercept.Call, moves []guarded.Move) error {
	var changes []guarded.Change
	var sources []string
	for _, m := range moves {
		if m.ToRule == "" {
			continue
		}
		content, err := guarded.Read(m.From)
		if err != nil || content == nil {
			return errors.Join(err, syscall.EPERM)
		}
		r.noteProject(m.To)
		c, err := r.changeTo(m.To, m.ToRule, content)
		if err != nil {
			return err
		}
		changes, sources = append(changes, c), append(sources, m.From)
	}
	if err := r.judge(changes, nil); err != nil {
		return err
	}
	return r.takeAway(moves, func() error {
		if !call.At.Mode.IsDir() && len(changes) == 1 {
			if err := r.install(changes[0]); err != nil {
				return err
			}
			return r.change.Remove(call.At)
		}
		for i, c := range changes {
			if err := r.replace(sources[i], c.After); err != nil {
				return err
			}
		}
		r.check.ForgetLinks()
		return r.change.Rename(call.At, call.To, false, call.Do)
	})
}

// judgeRemovals judges the never-writable files that the command has removed and not put back.
func (r *Run) judgeRemovals() {
	if len(r.removed) == 0 || r.question != nil || r.refusal != "" {
		return
	}
	var changes []guarded.Change
	for _, path := range slices.Sorted(maps.Keys(r.removed)) {
		if now, _ := guarded.Read(path); now == nil {
			changes = append(changes, r.removed[path])
			if left, _ := os.ReadDir(policy.ProjectOf(path)); len(left) > 0 && r.removed[path].Rule == ".git/config" {
				r.supervisor.removedConfigs.Store(path, r.removed[path].Before)
			}
		}
	}
	clear(r.removed)
	_ = r.judge(changes, nil) // The command has nothing left to wait with.
}
