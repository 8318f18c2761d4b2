package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// mostDirect bounds the copies of Claude Code that run with no worker to queue them.
const mostDirect = 8

// NoWorker starts the note of a job that has to wait for one.
const NoWorker = "No worker is alive"

// A Job is work for Claude Code.
type Job struct{ Prompt, Path, Model, Continues string }

var (
	modelPattern = lazy.Regexp(`^[A-Za-z0-9][\w.:/@\[\]-]{0,199}$`)
	wslShare     = lazy.Regexp(`^//wsl\.localhost/[^/]+`)
)

// Send gives the job to a live worker, or else to a Claude Code on this side, or else leaves it for a worker to come.
func (s *Service) Send(ctx context.Context, job Job) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	m, err := s.jobMessage(ctx, box, job)
	if err != nil {
		return Trigger{}, err
	}
	const follow = "check_trigger_status gives its progress and result."
	if len(box.Workers(ctx)) > 0 {
		return s.post(ctx, &m, follow)
	}
	claude, missing := findClaude(s.policy)
	switch counts := mailbox.Count(s.policy.Settings); {
	case missing != nil && s.policy.RelayDir == "" && !mailbox.IsShared(s.policy.Settings):
		return Trigger{}, fmt.Errorf(
			"%w. If it is in WSL, they run `drawbridge relay pair` and `drawbridge relay work` there",
			missing,
		)
	case missing != nil:
		return s.post(
			ctx,
			&m,
			fmt.Sprintf(
				NoWorker+", so the job waits for up to an hour; the person starts one with `drawbridge relay work` where Claude Code is. On this side, %v.",
				missing,
			),
		)
	case counts.Jobs+counts.Running >= mostDirect:
		if box.Sweep(ctx); mailbox.Count(s.policy.Settings).Running >= mostDirect {
			return Trigger{}, fmt.Errorf("%d jobs are running already; wait for one to end, or cancel one", mostDirect)
		}
	}
	m.Queue = mailbox.Direct
	t, err := s.post(ctx, &m, follow)
	if err == nil {
		s.startWorker(context.WithoutCancel(ctx), box, m, claude)
	}
	return t, err
}

func (s *Service) jobMessage(ctx context.Context, box *mailbox.Box, job Job) (m mailbox.Message, err error) {
	if strings.TrimSpace(job.Prompt) == "" {
		return m, errors.New("the prompt is empty")
	}
	var earlier mailbox.State
	if job.Continues != "" {
		if earlier, err = box.State(ctx, job.Continues); err != nil {
			return m, err
		} else if !earlier.Status.Ended() {
			return m, errors.New(
				"the job to continue has not ended; wait for it with check_trigger_status, or cancel it",
			)
		} else if earlier.Result.Session == "" {
			return m, errors.New(
				"that trigger is no job, or never began, so there is nothing to continue; send the job anew",
			)
		}
	}
	folder, err := s.folder(cmp.Or(job.Path, earlier.Result.Folder))
	if err != nil {
		return m, err
	} else if job.Continues != "" && !policy.SameName(folder, earlier.Result.Folder) {
		return m, fmt.Errorf(
			"that job ran in %s, and can be continued only there; leave path out",
			local(earlier.Result.Folder),
		)
	}
	if job.Model == "" {
		job.Model, err = s.chosenModel()
	}
	model, wrong := modelName(job.Model)
	grant, unread := s.policy.GrantWithSections()
	m = mailbox.Message{Queue: mailbox.Jobs, Action: "run", Grant: &grant}
	m.Parameters = map[string]string{
		"prompt":  job.Prompt,
		"path":    folder,
		"model":   model,
		"session": earlier.Result.Session,
	}
	return m, errors.Join(err, wrong, unread)
}

// folder gives a portable path. On Windows it also takes a path inside an allowed WSL folder as Linux spells it.
func (s *Service) folder(requested string) (string, error) {
	place, err := s.policy.Folder(requested)
	for _, root := range s.policy.Roots() {
		if share := wslShare().FindString(
			filepath.ToSlash(root.Path),
		); err != nil && share != "" &&
			strings.HasPrefix(requested, "/") {
			if inside, missing := s.policy.Folder(share + requested); missing == nil {
				place, err = inside, nil
			}
		}
	}
	return policy.Portable(place.Path), err
}

// startWorker starts one for this job alone, which outlives the bridge.
func (s *Service) startWorker(ctx context.Context, box *mailbox.Box, m mailbox.Message, claude string) {
	self, _ := os.Executable() // Start reports the failure
	cmd := exec.Command(self, "--verb", "work", "--only", m.ID)
	cmd.Env = append(
		os.Environ(),
		policy.GrantVariable+"="+m.Grant.Variable(),
		"RELAY_DIR="+mailbox.Dir(s.policy.Settings),
		"CLAUDE_PATH="+claude,
	)
	sandbox.Isolate(cmd)
	err := cmd.Start()
	go func() {
		if err == nil {
			err = cmd.Wait()
		}
		// This does nothing to a job that has been claimed.
		_ = box.Settle(
			ctx,
			m,
			mailbox.Failed,
			mailbox.Result{Text: fmt.Sprintf("Its worker did not start (%v); `drawbridge relay work` shows why.", err)},
		)
	}()
}

// modelName gives "" for Claude Code's own choice.
func modelName(typed string) (string, error) {
	switch name := strings.TrimSpace(typed); {
	case name == "", strings.EqualFold(name, "default"):
		return "", nil
	case !modelPattern().MatchString(name):
		return "", errors.New(
			"that is not a model's name; give an alias such as opus, sonnet or haiku, a full id, or default",
		)
	case !strings.ContainsAny(name, "/:"):
		return strings.ToLower(name), nil
	default:
		return name, nil
	}
}

type modelRecord struct {
	Version int    `json:"v"`
	Model   string `json:"model"`
}

func (s *Service) modelFile() string { return filepath.Join(s.policy.Home, "relay", "model.json") }

func (s *Service) chosenModel() (string, error) {
	var record modelRecord
	data, err := os.ReadFile(s.modelFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil || json.Unmarshal(data, &record) != nil || record.Version != 1 {
		return "", fmt.Errorf("%s is damaged, or from a later Drawbridge; switch_model writes it anew", s.modelFile())
	}
	return record.Model, nil
}

// SwitchModel sets the model of later jobs that name none.
func (s *Service) SwitchModel(typed string) (string, error) {
	model, err := modelName(typed)
	if err != nil {
		return "", err
	}
	data, _ := json.Marshal(modelRecord{1, model}) // of plain values
	return fmt.Sprintf(
			"Later relayed jobs use %s. This chat's own model cannot be set from outside: the person changes it in the model menu beside Desktop's message box.",
			cmp.Or(model, "Claude Code's default model"),
		), statefile.Replace(
			s.modelFile(),
			data,
		)
}
