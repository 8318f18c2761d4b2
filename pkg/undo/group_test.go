package undo

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A job makes changes as a relayed job's bridges would, beside a store for everyone else's.
type job struct {
	*testkit.World
	own, others *Store
}

func newJob(t *testing.T) job {
	t.Helper()
	w, others := newStore(t)
	own := openStore(w.State(), w.Dir)
	own.job = "job1"
	w.Write("a.txt", "a0\n")
	w.Write("b.txt", "b0\n")
	return job{World: w, own: own, others: others}
}

func (j job) rewrites(name, content string) {
	j.T.Helper()
	testkit.Check(j.T, do(j.own, rewriting(j.Path(name), content)))
}

// runs records what a function does as a command's change, by snapshots.
func (j job) runs(command func()) {
	j.T.Helper()
	c := j.own.Begin("run_command", "make")
	_, err := c.Snapshot(j.T.Context(), j.Dir, nil)
	testkit.Check(j.T, err)
	command()
	_, err = c.Finish(j.T.Context(), false)
	testkit.Check(j.T, err)
}

// ends returns the id of the job's one change.
func (j job) ends() string {
	j.T.Helper()
	outcome, err := j.others.Group(j.T.Context(), "job", "job1", time.Time{})
	testkit.Check(j.T, err)
	return FormatID(outcome.ID)
}

// undoes returns the id of the undo.
func (j job) undoes(id, part string) string {
	j.T.Helper()
	_, undoID, err := j.others.UndoPart(j.T.Context(), id, part)
	testkit.Check(j.T, err)
	return FormatID(undoID)
}

func (j job) cannotUndo(id string, words ...string) {
	j.T.Helper()
	before := j.Snapshot(".")
	_, _, err := j.others.Undo(j.T.Context(), id)
	testkit.Fails(j.T, err, words...)
	j.Matches(".", before)
}

func TestAGroupIsUndoneAndRedoneAsOneAndLeavesOthersChanges(t *testing.T) {
	j := newJob(t)
	j.Write("mine.txt", "old")
	j.rewrites("a.txt", "a1\n")
	testkit.Check(t, do(j.others, rewriting(j.Path("mine.txt"), "new")))
	j.rewrites("a.txt", "a2\n")
	testkit.Check(t, do(j.own, func(tx *Tx) error { return tx.Remove(j.Path("b.txt")) }))
	id, after := j.ends(), j.Snapshot(".")
	testkit.Equal(t, j.ends(), id)

	for range 2 {
		undo := j.undoes(id, "")
		j.Holds("a.txt", "a0\n")
		j.Holds("b.txt", "b0\n")
		j.Holds("mine.txt", "new")
		j.cannotUndo(id, "undone already")
		j.undoes(undo, "")
		j.Matches(".", after)
	}
}

func TestAJobThatTookBackAllItsChangesHasNoGroup(t *testing.T) {
	j := newJob(t)
	testkit.Equal(t, j.ends(), "")
	j.rewrites("a.txt", "a1\n")
	_, _, err := j.own.Undo(t.Context(), "")
	testkit.Check(t, err)
	testkit.Equal(t, j.ends(), "")
}

func TestAGroupIsNotUndoneOverALaterSaveButItsOtherPathsAre(t *testing.T) {
	j := newJob(t)
	j.rewrites("a.txt", "a1\n")
	j.rewrites("b.txt", "b1\n")
	id := j.ends()
	j.Write("a.txt", "the person's\n")
	j.cannotUndo(id, "no part of change", "a.txt", "changed since")
	testkit.Equal(t, len(ids(t, j.others)), 3)

	j.undoes(id, j.Path("b.txt"))
	j.Holds("b.txt", "b0\n")
	j.Holds("a.txt", "the person's\n")
	j.Write("a.txt", "a1\n")
	j.undoes(id, "")
	j.Holds("a.txt", "a0\n")
}

func TestAGroupIsNotUndoneOverASaveBetweenItsMembers(t *testing.T) {
	j := newJob(t)
	j.rewrites("a.txt", "a1\n")
	j.Write("a.txt", "a1\nthe person's\n")
	j.rewrites("a.txt", "a2\nthe person's\n")
	j.rewrites("b.txt", "b1\n")
	id := j.ends()
	j.cannotUndo(id, "no part of change", "a.txt", "changed since")
	j.undoes(id, j.Path("b.txt"))
	j.Holds("b.txt", "b0\n")
}

func TestAGroupThatWasFoundByComparingNeedsThePerson(t *testing.T) {
	t.Setenv("DRAWBRIDGE_UNDER_TEST", "1")
	j := newJob(t)
	j.rewrites("a.txt", "a1\n")
	j.runs(func() { j.Write("b.txt", "saved by the person meanwhile\n") })
	id := j.ends()
	j.cannotUndo(id, "needs the person's approval")
	j.undoes(id, j.Path("a.txt"))
	j.Holds("a.txt", "a0\n")
	j.Holds("b.txt", "saved by the person meanwhile\n")
}

func TestTheUndoOfAGroupFinishesOneThatStoppedHalfway(t *testing.T) {
	j := newJob(t)
	before := j.Snapshot(".")
	j.rewrites("a.txt", "a1\n")
	j.rewrites("a.txt", "a2\n")
	id := j.ends()
	j.undoes("2", "") // This is all that a process leaves if it is killed after the first member.
	j.undoes(id, "")
	j.Matches(".", before)
}

func TestARewindPassesOverAGroupAndTakesItsMembers(t *testing.T) {
	j := newJob(t)
	testkit.Check(t, do(j.others, rewriting(j.Path("b.txt"), "b1\n")))
	j.rewrites("a.txt", "a1\n")
	id := j.ends()
	later, err := Since(j.State(), "1")
	testkit.Check(t, err)
	testkit.Equal(t, len(later), 1)
	j.undoes(later[0].ID, "")
	j.cannotUndo(id, "undone already")
}

func TestAGroupsDiffLeadsFromTheFirstStateToTheLast(t *testing.T) {
	j := newJob(t)
	j.rewrites("a.txt", "a1\n")
	j.runs(func() {
		j.Write("a.txt", "a2, longer\n")
		j.Write("new.txt", "n1\n")
		j.Write("passing.txt", "p\n")
	})
	j.rewrites("a.txt", "a3\n")
	j.rewrites("new.txt", "n2\n")
	j.runs(func() { testkit.Check(t, os.Remove(j.Path("passing.txt"))) })
	asText := func(_ context.Context, _ string, content []byte) (string, error) { return string(content), nil }
	diff, err := j.others.Diff(t.Context(), j.ends(), DiffOptions{Limit: 10_000, TextOf: asText})
	testkit.Check(t, err)
	testkit.Equal(t, len(diff.Files), 2)
	testkit.Contains(t, diff.Files[0].String(), "changed "+j.Path("a.txt"), "-a0\n+a3\n")
	testkit.Contains(t, diff.Files[1].String(), "added "+j.Path("new.txt"), "+n2\n")
}
