package tasks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Claim has the task that was taken, or the reason why none was.
type Claim struct {
	Task        *Task  `json:"task,omitzero"`
	Description string `json:"description,omitempty"`
	Reason      string `json:"reason,omitempty"`
}

// Claim assigns and starts a ready task that is nobody else's: the one with the id, or if that is empty the most
// urgent. If a project is given, the task must be in it.
func (s *Service) Claim(ctx context.Context, client, assignee, project, id string) (claim Claim, err error) {
	assignee = oneLine(assignee)
	project = oneLine(project)
	if assignee == "" {
		return claim, errors.New("assignee must name who takes the task")
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		var named Task
		claim.Reason = "no task is ready"
		if id != "" {
			t, err := find(tx, id)
			if err != nil {
				return err
			}
			named = t
			claim.Reason = fmt.Sprintf("task %d is not free: it %s", t.ID, whyNotFree(t, assignee))
		}
		free := firstFree(tx, assignee, project, named.ID)
		if free == 0 {
			return nil
		}
		changed, err := s.update(tx, client, free, Fields{Status: new(InProgress), Assignee: &assignee})
		description := tx.Text("SELECT description FROM tasks WHERE id = ?", free)
		claim = Claim{Task: &changed.Task, Description: s.clipDescription(description)}
		return err
	})
	return claim, err
}

// firstFree returns the id of the most urgent ready task that an assignee may take, or zero if there is none.
// A project that is not empty and an id that is not zero each narrow the choice.
func firstFree(tx *store.Tx, assignee, project string, id int64) int64 {
	indexClause := readyIndex(project)
	condition := "ready AND (+assignee = '' OR " + store.InAnyCase("assignee") + ")"
	args := []any{assignee}
	if project != "" {
		condition += " AND " + store.InAnyCase("project")
		args = append(args, project)
	}
	if id != 0 {
		indexClause = ""
		condition += " AND id = ?"
		args = append(args, id)
	}
	return tx.Int("SELECT id FROM tasks "+indexClause+"WHERE "+condition+byUrgency+" LIMIT 1", args...)
}

// whyNotFree says why an assignee cannot claim a task, in words that follow "it".
func whyNotFree(t Task, assignee string) string {
	switch {
	case t.Assignee != "" && !strings.EqualFold(t.Assignee, assignee):
		return fmt.Sprintf("is %s, and assigned to %q", t.Status, t.Assignee)
	case t.Status != Pending:
		return "is " + t.Status
	case t.Blockers > 0:
		return "has " + reply.Count(t.Blockers, "open blocker") + ", which get_task names"
	}
	return fmt.Sprintf("is in project %q, and assigned to %q", t.Project, t.Assignee)
}
