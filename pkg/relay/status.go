package relay

import (
	"context"
	"fmt"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An Overview is the state of the relay, as one side sees it.
type Overview struct {
	Mailbox     string         `json:"mailbox"`
	WorkerAlive bool           `json:"workerAlive"`
	Workers     []WorkerStatus `json:"workers,omitempty"`
	// ClaudeHere is the version of the Claude Code that runs jobs while no worker is alive.
	ClaudeHere string         `json:"claudeCodeOnThisSide,omitempty"`
	Model      string         `json:"model,omitempty"`
	Queue      mailbox.Counts `json:"queue"`
	Note       string         `json:"note,omitempty"`
}

// A WorkerStatus says what a worker would allow a job from this side.
type WorkerStatus struct {
	System  string   `json:"system"`
	Version string   `json:"version"`
	Claude  string   `json:"claudeCode"`
	Running int      `json:"running"`
	Folders []string `json:"folders"`
	Writes  bool     `json:"jobsMayWrite"`
	Problem string   `json:"problem,omitempty"`
}

// Overview also checks that a job could run in a folder, if one is given.
func (s *Service) Overview(ctx context.Context, path string) (o Overview, err error) {
	box, err := s.mailbox(ctx)
	if err == nil && path != "" {
		path, err = s.folder(path)
	}
	if err != nil {
		return o, err
	}
	for _, beat := range box.Workers(ctx) {
		both := s.policy.Narrowed(beat.Grant)
		w := WorkerStatus{
			System:  beat.System,
			Version: beat.Version,
			Claude:  beat.Claude,
			Running: len(beat.Progress),
			Writes:  !both.WritesNothing(),
		}
		for _, root := range both.Roots() {
			w.Folders = append(w.Folders, root.Path)
		}
		if _, err := both.Resolve(path, policy.Read); w.Folders == nil || path != "" && err != nil {
			w.Problem = "its side does not allow that folder; the person grants it there with `drawbridge allow FOLDER`"
		}
		o.Workers, o.WorkerAlive = append(o.Workers, w), true
	}
	if !o.WorkerAlive {
		claude, err := findClaude(s.policy)
		if err == nil {
			o.ClaudeHere, err = claudeVersion(ctx, s.policy, claude)
		}
		if o.Note = "Jobs run on this side, and need no worker."; err != nil {
			o.Note = fmt.Sprintf(
				"No job can run until `drawbridge relay work` is started where Claude Code is. On this side, %v.",
				err,
			)
		}
	}
	sweep, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	box.Sweep(sweep)
	o.Mailbox, o.Queue = mailbox.Dir(s.policy.Settings), mailbox.Count(s.policy.Settings)
	o.Model, err = s.chosenModel()
	return o, err
}
