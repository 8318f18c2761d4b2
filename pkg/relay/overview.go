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

// A WorkerStatus describes a live worker, and what it would allow a job from this side.
type WorkerStatus struct {
	System  string   `json:"system"`
	Version string   `json:"version"`
	Claude  string   `json:"claudeCode"`
	Running int      `json:"running"`
	Folders []string `json:"folders"`
	Writes  bool     `json:"jobsMayWrite"`
	Problem string   `json:"problem,omitempty"`
}

// Overview returns the state of the workers and the queues. If path is not empty, it also checks that each worker could
// run a job in that folder.
func (s *Service) Overview(ctx context.Context, path string) (o Overview, err error) {
	box, err := s.mailbox(ctx)
	if err == nil && path != "" {
		path, err = s.portableFolder(path)
	}
	if err != nil {
		return o, err
	}
	for _, beat := range box.Workers(ctx) {
		o.Workers = append(o.Workers, s.workerStatus(beat, path))
	}
	o.WorkerAlive = o.Workers != nil
	if !o.WorkerAlive {
		o.ClaudeHere, o.Note = s.localClaude(ctx)
	}
	sweeping, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	box.Sweep(sweeping)
	o.Mailbox = mailbox.Dir(s.policy.Settings)
	o.Queue = mailbox.Count(s.policy.Settings)
	o.Model, err = s.chosenModel()
	return o, err
}

// workerStatus describes a worker. It has a problem if the two sides share no folder, or not the one that is given.
func (s *Service) workerStatus(beat mailbox.Beat, folder string) WorkerStatus {
	both := s.policy.Narrowed(beat.Grant)
	status := WorkerStatus{
		System:  beat.System,
		Version: beat.Version,
		Claude:  beat.Claude,
		Running: len(beat.Progress),
		Writes:  !both.WritesNothing(),
	}
	for _, root := range both.Roots() {
		status.Folders = append(status.Folders, root.Path)
	}
	_, err := both.Resolve(folder, policy.Read)
	if status.Folders == nil || folder != "" && err != nil {
		status.Problem = "its side does not allow that folder; " +
			"the person grants it there with `drawbridge allow FOLDER`"
	}
	return status
}

// localClaude returns the version of this side's Claude Code, if there is one, and a note on whether jobs can run.
func (s *Service) localClaude(ctx context.Context) (version, note string) {
	claude, err := findClaude(s.policy)
	if err == nil {
		version, err = claudeVersion(ctx, s.policy, claude)
	}
	if err != nil {
		return "", fmt.Sprintf("No job can run until `drawbridge relay work` is started where Claude Code is. "+
			"On this side, %v.", err)
	}
	return version, "Jobs run on this side, and need no worker."
}
