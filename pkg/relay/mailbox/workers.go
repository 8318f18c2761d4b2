package mailbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A worker in another home counts as dead once its beat is older than staleAfter and has not changed for watchFor. The
// clocks may differ, so age alone says nothing.
const (
	beatInterval = time.Second
	staleAfter   = 20 * time.Second
	watchFor     = 5 * time.Second
)

// A Beat is the heartbeat in which a worker describes itself.
type Beat struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	System  string    `json:"system"`
	Version string    `json:"version"`
	// Claude is the version of the worker's Claude Code.
	Claude string `json:"claude"`
	// Single marks a worker that was started for one job.
	Single bool         `json:"single,omitzero"`
	Grant  policy.Grant `json:"grant"`
	// Progress has a line for each running job, by its id, and Details the rest of its Progress.
	Progress map[string]string   `json:"progress,omitempty"`
	Details  map[string]Progress `json:"details,omitempty"`
}

// Progress is what a worker reports of a job that runs.
type Progress struct {
	// Line says in a few words how far the job has come. It is stored apart, where every release looks for it.
	Line string `json:"-"`
	// Steps are the latest things that the job has said and done, oldest first.
	Steps []string `json:"steps,omitempty"`
	// Question is the id of the message whose answer the job waits for, if any.
	Question string `json:"question,omitempty"`
}

// A Worker claims messages, and shows that it is alive until it is closed.
type Worker struct {
	box   *Box
	id    string
	lock  *flock.Flock  // held for the worker's life
	stop  func()        // ends the heartbeat
	ended chan struct{} // closed once the heartbeat has ended

	mu   sync.Mutex
	beat Beat
}

// workerLock returns the lock by which others in this home can tell that a worker is alive.
func (b *Box) workerLock(id string) *flock.Flock {
	return flock.New(
		filepath.Join(b.private, workersFolder, id),
		flock.SetPermissions(statefile.FileMode),
		flock.SetFlag(os.O_RDWR),
	)
}

// Work registers a worker, and starts its heartbeat. The caller must close the worker.
func (b *Box) Work(beat Beat) (*Worker, error) {
	beat.ID = newID()
	beat.Progress = map[string]string{}
	beat.Details = map[string]Progress{}
	w := &Worker{box: b, id: beat.ID, beat: beat, lock: b.workerLock(beat.ID), ended: make(chan struct{})}
	err := statefile.Replace(w.lock.Path(), nil)
	if err == nil {
		err = w.lock.Lock()
	}
	if err == nil {
		err = w.writeBeat()
	}
	if err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	go w.keepBeating(ctx)
	return w, nil
}

// keepBeating writes the heartbeat until ctx ends.
func (w *Worker) keepBeating(ctx context.Context) {
	defer close(w.ended)
	ticks := time.Tick(beatInterval)
	for {
		select {
		case <-ticks:
			_ = w.writeBeat() // On Windows a reader can be in the way; the next beat makes up for it.
		case <-ctx.Done():
			return
		}
	}
}

// writeBeat stores the heartbeat with the present time.
func (w *Worker) writeBeat() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.beat.Time = time.Now()
	return w.box.write(fileName{id: w.id}.in(workersFolder), beatRole(w.id), w.beat, false)
}

// Claim takes a waiting message, and reports whether this worker got it. If so, it must end it with Box.Finish.
func (w *Worker) Claim(ctx context.Context, m *Message) bool { return w.box.claim(ctx, m, w.id) }

// Report sets the progress that the heartbeat carries for a job. The caller must not change its steps afterwards.
func (w *Worker) Report(id string, progress Progress) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.beat.Progress[id] = progress.Line
	w.beat.Details[id] = progress
}

// Forget takes a job that has ended out of the heartbeat.
func (w *Worker) Forget(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.beat.Progress, id)
	delete(w.beat.Details, id)
}

// Offer sets the policy that the heartbeat shows for the worker's side.
func (w *Worker) Offer(grant policy.Grant) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.beat.Grant = grant
}

// Close ends the heartbeat, and removes the worker's files.
func (w *Worker) Close() {
	w.stop()
	<-w.ended
	os.Remove(w.box.path(fileName{id: w.id}.in(workersFolder)))
	w.lock.Close()
	os.Remove(w.lock.Path())
}

// readBeat returns a worker's last heartbeat, and reports whether it is recent by this side's clock.
func (b *Box) readBeat(id string) (beat Beat, isFresh bool) {
	err := b.read(fileName{id: id}.in(workersFolder), beatRole(id), &beat)
	return beat, err == nil && time.Since(beat.Time).Abs() < staleAfter
}

// alive returns a worker's heartbeat, and reports whether the worker is alive. For one in this home it knows at once,
// since the system frees a dead one's lock. For another it may take watchFor, and says yes if ctx ends first.
func (b *Box) alive(ctx context.Context, id string) (Beat, bool) {
	beat, isFresh := b.readBeat(id)
	lock := b.workerLock(id)
	defer lock.Close()
	if isFree, err := lock.TryRLock(); err == nil {
		return beat, !isFree
	}
	if isFresh {
		return beat, true
	}
	hasChanged := false
	Poll(ctx, watchFor, func() bool {
		now, _ := b.readBeat(id)
		hasChanged = !now.Time.IsZero() && !now.Time.Equal(beat.Time)
		beat = now
		return hasChanged
	})
	return beat, hasChanged || ctx.Err() != nil
}

// Workers returns the heartbeats of the live workers that take any job. It removes those of dead workers.
func (b *Box) Workers(ctx context.Context) []Beat {
	const maxWorkers = 100
	files := b.files(workersFolder)
	slices.Sort(files)
	beats := make([]Beat, min(len(files), maxWorkers))
	var checks sync.WaitGroup
	for i := range beats {
		name, ok := parseName(files[i])
		if !ok {
			continue
		}
		checks.Go(func() {
			if beat, isAlive := b.alive(ctx, name.id); isAlive {
				beats[i] = beat
			} else {
				os.Remove(b.path(name.in(workersFolder)))
			}
		})
	}
	checks.Wait()
	return slices.DeleteFunc(beats, func(beat Beat) bool { return beat.ID == "" || beat.Single })
}

// failOrphan ends a running message whose worker has died. It is not run again, since part of it may have been.
func (b *Box) failOrphan(name fileName) {
	m := Message{ID: name.id, Queue: name.queue, file: name.in(Running)}
	if _, hasEnded := b.result(name.id); hasEnded {
		os.Remove(b.path(m.file))
		return
	}
	if err := b.read(m.file, messageRole(name.id, name.queue), &m); err != nil {
		b.setAsideIfFlawed(m.file, err)
		return
	}
	const text = "Its worker died while it ran. It is not run again, and may have changed files; " +
		"check them before you send it anew."
	_ = b.Finish(m, Failed, Result{Text: text})
}
