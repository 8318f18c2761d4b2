package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	longestJob    = 2 * time.Hour
	longestResult = 300_000 // whose JSON always fits in a message
	sweepEvery    = 5 * time.Second
)

// WorkOptions say which jobs a worker takes.
type WorkOptions struct {
	AtOnce int
	// Only is the one job for which it was started, if any.
	Only string
	Log  *slog.Logger
	// Own follows this side's settings. It ignores the grant under which a worker for one job runs.
	Own *policy.Follower
}

type worker struct {
	*Service
	WorkOptions
	*mailbox.Worker
	box    *mailbox.Box
	claude string
}

// Work runs jobs until ctx ends, and then stops those that run.
func (s *Service) Work(ctx context.Context, options WorkOptions) (err error) {
	w := &worker{Service: s, WorkOptions: options}
	beat := mailbox.Beat{System: runtime.GOOS, Version: version.Version, Single: w.Only != "", Grant: s.policy.Grant()}
	if len(s.policy.Roots()) == 0 {
		return errors.New(
			"no folder is allowed on this side, so no job could run; allow some with `drawbridge allow FOLDER... --write`",
		)
	} else if w.box, err = s.mailbox(ctx); err != nil {
		return err
	} else if w.claude, err = findClaude(s.policy); err == nil && !beat.Single {
		beat.Claude, err = claudeVersion(ctx, s.policy, w.claude)
	}
	if err == nil {
		w.Worker, err = w.box.Work(beat)
	}
	if err != nil {
		return err
	}
	defer w.Close()
	if !beat.Single {
		w.Log.Info("waiting for jobs", "mailbox", mailbox.Dir(s.policy.Settings), "claude", beat.Claude, "readOnly", s.policy.WritesNothing())
		w.serve(ctx)
		return nil
	}
	for m := range w.box.Waiting(ctx, mailbox.Direct) {
		if m.ID == w.Only && w.Claim(ctx, &m) {
			w.handle(ctx, m)
		}
	}
	return nil
}

func (w *worker) serve(ctx context.Context) {
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() {
		offered := w.policy
		for ticks := time.Tick(sweepEvery); ctx.Err() == nil; {
			// The offer is only for the sender's overview. Each job asks for the policy itself.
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
	})
	slots := map[mailbox.Queue]chan struct{}{
		mailbox.Jobs: make(chan struct{}, w.AtOnce),
		mailbox.Info: make(chan struct{}, 2),
	}
	freed := make(chan struct{}, 1)
	for ticks := time.Tick(mailbox.PollEvery); ctx.Err() == nil; {
		for queue, taken := range slots {
			if len(taken) == cap(taken) {
				continue
			}
			for m := range w.box.Waiting(ctx, queue) {
				if !w.Claim(ctx, &m) {
					continue
				}
				taken <- struct{}{}
				all.Go(func() {
					w.handle(ctx, m)
					<-taken
					select {
					case freed <- struct{}{}:
					default:
					}
				})
				if len(taken) == cap(taken) {
					break
				}
			}
		}
		select {
		case <-ticks:
		case <-freed:
		case <-ctx.Done():
		}
	}
}

// jobRecord is the data of a job's entries on the audit chain.
type jobRecord struct {
	Bridge  string       `json:"bridge"`
	Trigger string       `json:"trigger"`
	Path    string       `json:"path,omitempty"`
	Prompt  audit.Digest `json:"prompt,omitzero"`
	Start   int64        `json:"start,omitzero"`
	Outcome string       `json:"outcome,omitempty"`
	CostUSD float64      `json:"costUsd,omitzero"`
}

func (w *worker) handle(ctx context.Context, m mailbox.Message) {
	w.Report(m.ID, "starting")
	defer w.Report(m.ID, "")
	tool, path := "relay "+m.Action, m.Parameters["path"]
	w.Log.Info("began", "trigger", m.ID, "action", m.Action, "path", path)
	var result mailbox.Result
	start, err := w.audit.Append(
		audit.KindStart,
		tool,
		jobRecord{Bridge: "relay", Trigger: m.ID, Path: path, Prompt: audit.DigestOf([]byte(m.Parameters["prompt"]))},
	)
	if err != nil {
		err = fmt.Errorf("it was not started, because every job must be on record: %w", err)
	} else {
		result, err = w.perform(ctx, m)
	}
	status, outcome := mailbox.Completed, "ok"
	if err != nil {
		status, outcome, result.Text = mailbox.Failed, "error", err.Error()
	}
	result.Text = reply.Clip(result.Text, longestResult)
	_, unrecorded := w.audit.Append(
		audit.KindEnd,
		tool,
		jobRecord{Bridge: "relay", Trigger: m.ID, Start: start, Outcome: outcome, CostUSD: result.CostUSD},
	)
	if unrecorded != nil {
		w.Log.Error("job not recorded", "trigger", m.ID, "error", unrecorded)
	}
	// The mailbox may be on a drive that is away for a moment, and the job cannot be run again.
	mailbox.Poll(ctx, time.Minute, func() bool {
		err = w.box.Finish(m, status, result)
		return err == nil
	})
	w.Log.Info(string(status), "trigger", m.ID, "unrecorded", err)
}

func (w *worker) perform(ctx context.Context, m mailbox.Message) (result mailbox.Result, err error) {
	if m.Grant == nil {
		return result, errors.New("it came without its sender's policy")
	}
	own := w.Own.Current()
	if own.Err != nil {
		return result, own.Err
	}
	p := own.Narrowed(*m.Grant)
	if w.Only != "" {
		p = w.policy.Narrowed(*m.Grant)
	}
	place, err := p.Folder(m.Parameters["path"])
	if _, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		return result, fmt.Errorf(
			"%s is not allowed on the worker's side; the person grants it there with `drawbridge allow FOLDER`",
			m.Parameters["path"],
		)
	} else if err != nil {
		return result, err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(longestJob, func() {
		stop(fmt.Errorf("it was stopped at the limit of %.0f h, and can be continued", longestJob.Hours()))
	}).Stop()
	cancelled := func() bool {
		if words := w.box.Cancellation(m.ID); words != "" {
			stop(errors.New(words))
		}
		return false
	}
	cancelled()
	go mailbox.Poll(ctx, longestJob, cancelled)
	go w.Own.Watch(ctx, func(now policy.Loaded) {
		if now.Err == nil && now.Policy != own.Policy && !now.Covers(own.Policy) && !now.Covers(p) {
			stop(errors.New(narrowedWords))
		}
	})

	switch m.Action {
	case "run":
		result, err = runJob(ctx, w.claude, p, place, m, func(progress string) { w.Report(m.ID, progress) })
	case "project_info":
		result.Text, err = projectInfo(ctx, p, place)
	default:
		err = fmt.Errorf("this worker does not know the action %q; upgrade Drawbridge on its side", m.Action)
	}
	if cause := context.Cause(ctx); err != nil && cause != nil {
		if err = cause; errors.Is(cause, context.Canceled) {
			err = errors.New("its worker was stopped while it ran")
		}
	}
	return result, err
}
