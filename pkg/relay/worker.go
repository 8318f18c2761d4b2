package relay

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	jobTimeout    = 2 * time.Hour
	maxResult     = 300_000 // The JSON of a text this long always fits in a message.
	sweepInterval = 5 * time.Second
)

// WorkOptions say which jobs a worker takes.
type WorkOptions struct {
	// AtOnce is how many jobs may run at the same time.
	AtOnce int
	// Only is the id of the one job for which the worker was started, if any.
	Only string
	Log  *slog.Logger
	// Own follows this side's settings. It ignores the grant under which a worker for one job runs.
	Own *policy.Follower
}

// A worker runs jobs from the mailbox with one Claude Code.
type worker struct {
	*Service
	WorkOptions
	*mailbox.Worker
	box    *mailbox.Box
	claude string
}

// Work runs jobs until ctx ends, and then stops those that run. With options.Only it returns after that one job.
func (s *Service) Work(ctx context.Context, options WorkOptions) error {
	if len(s.policy.Roots()) == 0 {
		return errors.New("no folder is allowed on this side, so no job could run; " +
			"allow some with `drawbridge allow FOLDER... --write`")
	}
	box, err := s.mailbox(ctx)
	if err != nil {
		return err
	}
	claude, err := findClaude(s.policy)
	if err != nil {
		return err
	}
	beat := mailbox.Beat{
		System: runtime.GOOS, Version: version.Version, Single: options.Only != "", Grant: s.policy.Grant(),
	}
	if !beat.Single {
		beat.Claude, err = claudeVersion(ctx, s.policy, claude)
		if err != nil {
			return err
		}
	}
	registered, err := box.Work(beat)
	if err != nil {
		return err
	}
	defer registered.Close()
	w := &worker{Service: s, WorkOptions: options, Worker: registered, box: box, claude: claude}
	if beat.Single {
		w.serveOnly(ctx)
		return nil
	}
	w.Log.Info("waiting for jobs",
		"mailbox", mailbox.Dir(s.policy.Settings), "claude", beat.Claude, "readOnly", s.policy.WritesNothing())
	w.serve(ctx)
	return nil
}

// serveOnly runs the one job for which the worker was started, if that still waits.
func (w *worker) serveOnly(ctx context.Context) {
	for m := range w.box.Waiting(ctx, mailbox.Direct) {
		if m.ID == w.Only && w.Claim(ctx, &m) {
			w.handle(ctx, m)
		}
	}
}

// serve takes messages until ctx ends, and returns once they have all stopped. Requests that run no model have
// slots of their own, so that they never wait behind jobs.
func (w *worker) serve(ctx context.Context) {
	const infoSlots = 2
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { w.keepSweeping(ctx) })
	freed := make(chan struct{}, 1) // wakes the loop as soon as a slot is free
	fill := func(queue mailbox.Queue, slots chan struct{}) {
		if len(slots) == cap(slots) {
			return
		}
		for m := range w.box.Waiting(ctx, queue) {
			if !w.Claim(ctx, &m) {
				continue
			}
			slots <- struct{}{}
			running.Go(func() {
				w.handle(ctx, m)
				<-slots
				select {
				case freed <- struct{}{}:
				default:
				}
			})
			if len(slots) == cap(slots) {
				return
			}
		}
	}
	jobs := make(chan struct{}, w.AtOnce)
	infos := make(chan struct{}, infoSlots)
	ticks := time.Tick(mailbox.PollEvery)
	for ctx.Err() == nil {
		fill(mailbox.Info, infos)
		fill(mailbox.Jobs, jobs)
		select {
		case <-ticks:
		case <-freed:
		case <-ctx.Done():
		}
	}
}

// keepSweeping sweeps the mailbox, and keeps the policy in the heartbeat up to date, until ctx ends. That policy is
// only for the sender's overview; each job reads the current one itself.
func (w *worker) keepSweeping(ctx context.Context) {
	offered := w.policy
	ticks := time.Tick(sweepInterval)
	for ctx.Err() == nil {
		if own := w.Own.Current(); own.Policy != offered {
			offered = own.Policy
			w.Offer(own.Grant())
		}
		w.box.Sweep(ctx)
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
