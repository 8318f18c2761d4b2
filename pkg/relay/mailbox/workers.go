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

// A worker in another home is dead once its beat is stale and has been watched not to change. The clocks may differ, so age alone says nothing.
const (
	beatEvery  = time.Second
	staleAfter = 20 * time.Second
	watchFor   = 5 * time.Second
)

// A Beat is what a worker says of itself.
type Beat struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	System  string    `json:"system"`
	Version string    `json:"version"`
	Claude  string    `json:"claude"`
	// Single marks a worker that was started for one job.
	Single bool         `json:"single,omitzero"`
	Grant  policy.Grant `json:"grant"`
	// Progress has a line for each running job, by its id.
	Progress map[string]string `json:"progress,omitempty"`
}

// A Worker claims messages, and shows that it is alive until it is closed.
type Worker struct {
	box   *Box
	id    string
	lock  *flock.Flock
	stop  func()
	ended chan struct{}

	mu   sync.Mutex
	beat Beat
}

func (b *Box) workerLock(id string) *flock.Flock {
	return flock.New(
		filepath.Join(b.private, workersFolder, id),
		flock.SetPermissions(statefile.FileMode),
		flock.SetFlag(os.O_RDWR),
	)
}

// Work registers a worker.
func (b *Box) Work(beat Beat) (*Worker, error) {
	beat.ID, beat.Progress = newID(), map[string]string{}
	w := &Worker{box: b, id: beat.ID, beat: beat, lock: b.workerLock(beat.ID), ended: make(chan struct{})}
	err := statefile.Replace(w.lock.Path(), nil)
	if err == nil {
		err = w.lock.Lock()
	}
	if err == nil {
		err = w.send()
	}
	if err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	go func() {
		defer close(w.ended)
		for ticks := time.Tick(beatEvery); ; {
			select {
			case <-ticks:
				_ = w.send() // on Windows a reader can be in the way; the next one counts
			case <-ctx.Done():
				return
			}
		}
	}()
	return w, nil
}

func (w *Worker) send() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.beat.Time = time.Now()
	return w.box.write(name{id: w.id}.in(workersFolder), "worker "+w.id, w.beat, false)
}

// Claim reports whether the message is now this worker's, which must Finish it.
func (w *Worker) Claim(ctx context.Context, m *Message) bool { return w.box.claim(ctx, m, w.id) }

// Report says how a job is going. An empty line ends that.
func (w *Worker) Report(id, line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.beat.Progress[id] = line; line == "" {
		delete(w.beat.Progress, id)
	}
}

// Offer changes what the worker says that its side allows.
func (w *Worker) Offer(grant policy.Grant) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.beat.Grant = grant
}

// Close says that the worker has gone.
func (w *Worker) Close() {
	w.stop()
	<-w.ended
	os.Remove(w.box.path(name{id: w.id}.in(workersFolder)))
	w.lock.Close()
	os.Remove(w.lock.Path())
}

func (b *Box) beatOf(id string) (beat Beat, isFresh bool) {
	err := b.read(name{id: id}.in(workersFolder), "worker "+id, &beat)
	return beat, err == nil && time.Since(beat.Time).Abs() < staleAfter
}

// alive is sure at once of a worker in this home, whose lock the system frees. For another it may take watchFor.
func (b *Box) alive(ctx context.Context, id string) (beat Beat, isAlive bool) {
	beat, isAlive = b.beatOf(id)
	lock := b.workerLock(id)
	defer lock.Close()
	if isFree, err := lock.TryRLock(); err == nil {
		return beat, !isFree
	}
	Poll(ctx, watchFor, func() bool {
		if !isAlive {
			now, _ := b.beatOf(id)
			beat, isAlive = now, !now.Time.IsZero() && !now.Time.Equal(beat.Time)
		}
		return isAlive
	})
	return beat, isAlive || ctx.Err() != nil
}

// Workers gives those that are alive and take any job, and forgets the dead.
func (b *Box) Workers(ctx context.Context) []Beat {
	files := b.files(workersFolder)
	slices.Sort(files)
	beats := make([]Beat, min(len(files), 100))
	var each sync.WaitGroup
	for i := range beats {
		each.Go(func() {
			at, ok := parseName(files[i])
			if !ok {
				return
			} else if beat, isAlive := b.alive(ctx, at.id); isAlive {
				beats[i] = beat
			} else {
				os.Remove(b.path(at.in(workersFolder)))
			}
		})
	}
	each.Wait()
	return slices.DeleteFunc(beats, func(beat Beat) bool { return beat.ID == "" || beat.Single })
}

// bury ends a message whose worker has died. It is not run again, since part of it may have been.
func (b *Box) bury(at name) {
	m := Message{ID: at.id, Queue: at.queue, file: at.in(Running)}
	if _, hasEnded := b.result(at.id); hasEnded {
		os.Remove(b.path(m.file))
	} else if err := b.read(m.file, messageRole(at.id, at.queue), &m); err != nil {
		b.setAsideIfFlawed(m.file, err)
	} else {
		_ = b.Finish(
			m,
			Failed,
			Result{
				Text: "Its worker died while it ran. It is not run again, and may have changed files; check them before you send it anew.",
			},
		)
	}
}
