package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// resolveFolder returns the folder to run in, which is the current directory if none is requested. The folder is
// checked at each use, since a command may have replaced it.
func (s *Service) resolveFolder(requested string) (string, error) {
	s.mu.Lock()
	current := s.current
	s.mu.Unlock()
	place, err := s.policy.Folder(cmp.Or(requested, current, "."))
	switch {
	case errors.Is(err, fs.ErrNotExist) && requested == "":
		return "", fmt.Errorf("the current directory %q no longer exists; call change_directory", place.Path)
	case err != nil && requested == "" && current != "":
		const format = "the current directory cannot be used, so call change_directory with a full path: %w"
		return "", fmt.Errorf(format, err)
	}
	return place.Path, err
}

// ChangeDirectory sets where later commands run.
func (s *Service) ChangeDirectory(path string) (string, error) {
	folder, err := s.resolveFolder(cmp.Or(path, "."))
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = folder
	return "Commands now run in " + folder, nil // The gateway reads this wording.
}

// A Situation is where commands run, and what holds them.
type Situation struct {
	Cwd     string `json:"cwd"`
	Sandbox string `json:"sandbox"`
	// Note says what follows from a missing sandbox, or why a better one is not used.
	Note     string                 `json:"note,omitempty"`
	Shell    string                 `json:"shell"`
	Folders  []policy.FolderSummary `json:"folders"`
	ReadOnly bool                   `json:"readOnly"`
	Network  bool                   `json:"network"`
	// AsksForHosts says that commands reach AllowedHosts, and other hosts if the person agrees.
	AsksForHosts    bool     `json:"asksForHosts,omitzero"`
	AllowedHosts    []string `json:"allowedHosts,omitempty"`
	AllowedCommands []string `json:"allowedCommands,omitempty"`
	BlockedCommands []string `json:"blockedCommands,omitempty"`
}

// Situation returns where commands run and under which limits. It sets the fence up, so that the mechanism it names is
// one that works.
func (s *Service) Situation(ctx context.Context) (Situation, error) {
	folder, err := s.resolveFolder("")
	if err != nil {
		return Situation{}, err
	}
	status, err := s.fenced.Status(ctx)
	p := s.policy
	now := Situation{
		Cwd:             folder,
		Sandbox:         status.Mechanism,
		Shell:           s.bash(),
		Folders:         p.Summary().Folders,
		ReadOnly:        p.WritesNothing(),
		Network:         p.Network || !status.Fenced(),
		AsksForHosts:    p.AsksForHosts && status.HasProxy,
		AllowedHosts:    p.Hosts(),
		AllowedCommands: joinEntries(p.AllowedCommands),
		BlockedCommands: joinEntries(p.BlockedCommands),
	}
	if now.Shell == "" || len(p.AllowedCommands) > 0 {
		now.Shell = "built-in"
	}
	switch status.Mechanism {
	case sandbox.Off:
		now.Note = "Commands are not confined (SANDBOX=off)."
	case sandbox.None:
		now.Note = "Commands cannot be confined here, so one outside ALLOWED_COMMANDS needs the person's approval."
	}
	if status.PassedOver != "" {
		now.Note = strings.TrimSpace(now.Note + " Passed over: " + strings.ReplaceAll(status.PassedOver, "\n", "; "))
	}
	return now, err
}

// joinEntries returns each entry of a command list as one string.
func joinEntries(entries [][]string) (lines []string) {
	for _, entry := range entries {
		lines = append(lines, strings.Join(entry, " "))
	}
	return lines
}
