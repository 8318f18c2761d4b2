package supervise

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/guarded"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// Handle decides on one call of the command. The fence's listener calls it.
func (r *Run) Handle(call *intercept.Call) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.goesOnWithStaged(call) {
		r.judgeStaged()
	}
	switch {
	case r.question != nil:
		return intercept.Later(r.question.settled)
	case r.refusal != "", r.isFinished:
		return syscall.EPERM
	case call.Op == intercept.Connect:
		r.usedNetwork = true
		return nil
	case call.Op == intercept.Execute:
		return nil
	}
	r.noteActivity()
	err := r.carryOut(call)
	if refusal, isRefused := errors.AsType[*policy.Refusal](err); isRefused {
		r.hasRefusals = true
		r.note("[fence: %s]", reply.OneLine(refusal.Error()))
	}
	if loss, wouldLose := errors.AsType[*recording.CannotKeepError](err); wouldLose {
		return r.askAboutLoss(loss)
	}
	return err
}

// askAboutLoss asks whether the command may go on, though what it removes cannot be kept.
func (r *Run) askAboutLoss(loss *recording.CannotKeepError) error {
	return r.ask(&question{
		request: approval.Request{
			Question: "Let a command remove or overwrite this for good, and whatever else of its work cannot be kept?",
			Subject:  loss.Error(),
		},
		about: fmt.Sprintf("to lose %s, which cannot be kept", reply.OneLine(loss.Path)),
		onYes: func() { r.change.AcceptLoss() },
	})
}

// ruleFor refuses a path that the command may not change, and returns the rule for one that is never writable.
func (r *Run) ruleFor(path string, isFolder bool) (rule string, err error) {
	if strings.Contains(path, installPrefix) {
		return "", syscall.EACCES
	}
	r.noteProject(path)
	return r.check.Write(path, isFolder)
}

// carryOut makes a change through the recording, unless the policy or the guard holds it back.
func (r *Run) carryOut(call *intercept.Call) error {
	at := call.At
	isFolder := at.Mode.IsDir() || call.Op == intercept.MakeFolder
	changesOnlyMetadata := call.Op == intercept.SetMode || call.Op == intercept.Touch
	if changesOnlyMetadata && isFolder && r.check.IsWritableRoot(at.Path) { // Such a folder cannot be moved or removed.
		return r.changeMetadata(call)
	}
	rule, err := r.ruleFor(at.Path, isFolder)
	if rule == "" && call.Op == intercept.MakeLink {
		rule = guarded.LinkRule(r.check.Policy(), at.Path, call.Target)
	}
	switch {
	case err != nil:
		return err
	case call.Op == intercept.Rename, call.Op == intercept.Exchange:
		return r.rename(call)
	case rule != "" && !isFolder:
		return r.guardCall(call, rule)
	}
	switch call.Op {
	case intercept.Open, intercept.Truncate:
		if at.Exists {
			return r.change.Write(at, call.Erases, call.Do)
		}
	case intercept.SetMode, intercept.Touch:
		return r.changeMetadata(call)
	case intercept.Remove:
		return r.change.Remove(at)
	case intercept.Link:
		if rule, err := r.ruleFor(call.To.Path, false); err != nil || rule != "" {
			return errors.Join(err, syscall.EPERM) // Its other name would stay writable. Programs then copy.
		}
		if at.IsLink() && guarded.LinkRule(r.check.Policy(), call.To.Path, "") != "" {
			return syscall.EPERM
		}
		return r.change.Link(at, call.To, call.Do)
	}
	if call.Op == intercept.MakeFolder {
		r.check.NoteEmptyFolder(at.Path)
	}
	return r.change.Create(at, isFolder, call.Do)
}

// changeMetadata changes a mode, an owner or times.
func (r *Run) changeMetadata(call *intercept.Call) error {
	const ownerSearch = 0o100
	if !call.At.Exists {
		return syscall.ENOENT
	}
	if call.Op == intercept.SetMode && call.At.Mode.IsDir() && call.Mode&ownerSearch == 0 {
		r.change.Settle() // What is in that folder cannot be looked at later.
	}
	return r.change.ChangeMode(call.At, call.Do)
}

// rename makes a rename or an exchange, once all the never-writable files that it brings have passed.
func (r *Run) rename(call *intercept.Call) error {
	from, to := call.At, call.To
	rule, err := r.ruleFor(to.Path, from.Mode.IsDir())
	if err != nil {
		return err
	}
	if r.staged[from.Path].hasPlaceholder {
		if call.Op == intercept.Exchange {
			return syscall.EBUSY
		}
		return r.renameStaged(from.Path, to.Path, rule)
	}
	moves, err := guarded.Moves(r.check, from.Path, to.Path, from.Mode.IsDir())
	if err != nil {
		return err
	}
	if call.Op == intercept.Exchange {
		back, err := guarded.Moves(r.check, to.Path, from.Path, to.Mode.IsDir())
		if err == nil && len(moves)+len(back) > 0 {
			err = syscall.EINVAL // Programs then rename in steps, as on a file system that cannot exchange.
		}
		if err != nil {
			return err
		}
	}
	if from.Mode.IsDir() {
		r.noteProjectIn(from.Path)
		r.check.ForgetLinks()
	}
	if moves != nil {
		return r.guardRename(call, moves)
	}
	return r.change.Rename(from, to, call.Op == intercept.Exchange, call.Do)
}
