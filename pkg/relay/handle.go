package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// The actions that a worker performs.
const (
	runAction         = "run"
	projectInfoAction = "project_info"
	undoAction        = "undo_job"
)

// jobRecord is the data of a job's entries on the audit chain.
type jobRecord struct {
	Bridge  string       `json:"bridge"`
	Trigger string       `json:"trigger"`
	Path    string       `json:"path,omitempty"`
	Prompt  audit.Digest `json:"prompt,omitzero"`
	Start   int64        `json:"start,omitzero"`
	Outcome string       `json:"outcome,omitempty"`
	CostUSD float64      `json:"costUsd,omitzero"`
	// Change describes what the job changed, or what its undo did.
	Change any `json:"change,omitzero"`
}

// handle performs a claimed message between two entries on the audit log, and stores its result.
func (w *worker) handle(ctx context.Context, m mailbox.Message) {
	w.Report(m.ID, mailbox.Progress{Line: "starting"})
	defer w.Forget(m.ID)
	ctx, notes := audit.WithNotes(ctx)
	tool := "relay " + m.Action
	path := m.Parameters["path"]
	w.Log.Info("began", "trigger", m.ID, "action", m.Action, "path", path)
	var result mailbox.Result
	prompt := audit.DigestOf([]byte(m.Parameters["prompt"]))
	began := jobRecord{Bridge: "relay", Trigger: m.ID, Path: path, Prompt: prompt}
	start, err := w.audit.Append(audit.KindStart, tool, began)
	if err != nil {
		err = fmt.Errorf("it was not started, because every job must be on record: %w", err)
	} else {
		result, err = w.perform(ctx, m)
	}
	status := mailbox.Completed
	ended := jobRecord{Bridge: "relay", Trigger: m.ID, Start: start, Outcome: "ok", CostUSD: result.CostUSD}
	ended.Change = notes.All()["change"]
	if err != nil {
		status = mailbox.Failed
		ended.Outcome = "error"
		result.Text = err.Error()
		if w.box.Cancellation(m.ID) != "" {
			ended.Outcome = "cancelled"
		}
	}
	result.Text = reply.Clip(result.Text, maxResult)
	if _, err := w.audit.Append(audit.KindEnd, tool, ended); err != nil {
		w.Log.Error("job not recorded", "trigger", m.ID, "error", err)
	}
	// The mailbox may be on a drive that is away for a moment, and the job cannot be run again.
	mailbox.Poll(ctx, time.Minute, func() bool {
		err = w.box.Finish(m, status, result)
		return err == nil
	})
	w.Log.Info(string(status), "trigger", m.ID, "unrecorded", err)
}

// perform does what a message asks, under what the policies of both sides allow.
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
	folder, err := p.Folder(m.Parameters["path"])
	if _, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		return result, fmt.Errorf("%s is not allowed on the worker's side; "+
			"the person grants it there with `drawbridge allow FOLDER`", m.Parameters["path"])
	}
	if err != nil {
		return result, err
	}
	ctx, release := w.jobContext(ctx, m.ID, own.Policy, p)
	defer release()
	switch m.Action {
	case runAction:
		result, err = w.runJob(ctx, p, folder, m)
	case projectInfoAction:
		result.Text, err = projectInfo(ctx, p, repomap.New(p), folder) // Each request has its own policy.
	case undoAction:
		result.Text, err = undoJob(ctx, p, w.audit, m.Parameters["job"])
	default:
		err = fmt.Errorf("this worker does not know the action %q; upgrade Drawbridge on its side", m.Action)
	}
	cause := context.Cause(ctx)
	switch {
	case err == nil || cause == nil:
		return result, err
	case errors.Is(cause, context.Canceled):
		return result, errors.New("its worker was stopped while it ran")
	}
	return result, cause
}

// jobContext returns a context that ends, with the reason as its cause, when a job times out, when it is cancelled, or
// when this side's policy, now own, is narrowed below the one that the job runs under.
func (w *worker) jobContext(ctx context.Context, id string, own, job *policy.Policy) (context.Context, func()) {
	ctx, stop := context.WithCancelCause(ctx)
	timer := time.AfterFunc(jobTimeout, func() {
		stop(fmt.Errorf("it was stopped at the limit of %.0f h, and can be continued", jobTimeout.Hours()))
	})
	stopIfCancelled := func() bool {
		reason := w.box.Cancellation(id)
		if reason != "" {
			stop(errors.New(reason))
		}
		return reason != ""
	}
	stopIfCancelled() // A job that was cancelled as it was claimed must not start.
	go mailbox.Poll(ctx, jobTimeout, stopIfCancelled)
	go w.Own.Watch(ctx, func(now policy.Loaded) {
		if now.Err == nil && now.Policy != own && !now.Covers(own) && !now.Covers(job) {
			_ = w.box.Cancel(ctx, id, narrowedReason) // Without the mark, the job ends as failed.
			stop(errors.New(cmp.Or(w.box.Cancellation(id), narrowedReason)))
		}
	})
	return ctx, func() {
		timer.Stop()
		stop(nil)
	}
}
