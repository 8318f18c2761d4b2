package compliance

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const outputName, largestFile = ".compliance", 1 << 30

// The steps that go on the audit chain, as its entries' tool.
const (
	stepBegun    = "scan begun"
	stepScanned  = "scan ended"
	stepPacket   = "packet made"
	stepExported = "packet exported"
	stepPlanned  = "tickets planned"
	stepApproved = "tickets approved"
	stepFiling   = "filing begun"
	stepFiled    = "filing ended"
	stepTicket   = "ticket filed"
)

// An event is the data of a step's entry.
type event struct {
	Repo  string `json:"repo"`
	RunID string `json:"runId,omitempty"`
	// Files gives the SHA-256 of each file written, by its path in the output folder.
	Files map[string]string `json:"files,omitempty"`
	// InState says that the output folder was the one under DRAWBRIDGE_HOME.
	InState  bool     `json:"inStateFolder,omitzero"`
	Commands []string `json:"commands,omitempty"`
	Error    string   `json:"error,omitempty"`

	PlanID    string         `json:"planId,omitempty"`
	Approval  *Approval      `json:"approval,omitempty"`
	Issue     *tickets.Issue `json:"issue,omitempty"`
	Execution *Execution     `json:"execution,omitempty"`

	entry audit.Entry
}

func (r *Repo) record(step string, e event) error {
	e.Repo = strings.ToValidUTF8(r.place.Path, "\uFFFD")
	_, err := r.audit.Append(audit.KindEvidence, step, e)
	return err
}

// events gives the latest few of these steps that mention an id, oldest first.
func (s *Service) events(id string, limit int, keep func(event) bool, steps ...string) ([]event, error) {
	parsed := map[int64]event{}
	entries, err := audit.Mentioning(audit.Dir(s.policy.Home), id, limit, func(entry audit.Entry) bool {
		e := event{entry: entry}
		if entry.Kind != audit.KindEvidence || !slices.Contains(steps, entry.Tool) ||
			json.Unmarshal(entry.Data, &e) != nil {
			return false
		}
		parsed[entry.Seq] = e
		return keep(e)
	})
	var found []event
	for _, entry := range entries {
		found = append(found, parsed[entry.Seq])
	}
	return found, err
}

func (r *Repo) isOwn(e event) bool { return e.Repo == strings.ToValidUTF8(r.place.Path, "\uFFFD") }

// lastEvent gives nil if this repository has no such step for a run.
func (r *Repo) lastEvent(runID, step string) (*event, error) {
	found, err := r.events(runID, 1, func(e event) bool { return r.isOwn(e) && e.RunID == runID }, step)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// files are contents by their paths, which have forward slashes.
type files map[string][]byte

func (f files) sums() map[string]string {
	sums := map[string]string{}
	for name, data := range f {
		sums[name] = sum(data)
	}
	return sums
}

func (f files) under(folder string) files {
	moved := files{}
	for name, data := range f {
		moved[folder+"/"+name] = data
	}
	return moved
}

func (r *Repo) folder(inState bool) string {
	if inState {
		return filepath.Join(policy.RealPath(r.state), "output")
	}
	return filepath.Join(r.place.Path, outputName)
}

// publish writes files, and then their hashes on the audit chain. It gives the output folder.
func (r *Repo) publish(step string, e event, written files) (folder string, err error) {
	if e.InState, err = r.write(written); err != nil {
		return "", err
	}
	e.Files = written.sums()
	return r.folder(e.InState), r.record(step, e)
}

// write uses the state folder if the policy or the drive keeps the repository from being written.
func (r *Repo) write(written files) (inState bool, err error) {
	ignore := files{".gitignore": []byte("*\n")}
	if inState = r.policy.CheckWrite(r.folder(false), true) != nil; !inState {
		if _, missing := nofollow.Stat(filepath.Join(r.folder(false), ".gitignore")); missing != nil {
			err = writeBelow(r.place.Path, ignore.under(outputName))
		}
		if err == nil {
			err = writeBelow(r.place.Path, written.under(outputName))
		}
		inState = errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	}
	if inState {
		if err := r.checkRoom(); err != nil {
			return inState, err
		}
		if err = os.MkdirAll(r.state, statefile.FolderMode); err == nil {
			err = writeBelow(policy.RealPath(r.state), written.under("output"))
		}
	}
	if err != nil {
		return inState, fmt.Errorf("%s cannot be written: %w", r.folder(inState), err)
	}
	return inState, nil
}

// writeBelow follows no link, and puts each file in place whole, so a link or a hard link that waits at a name gets nothing.
func writeBelow(root string, written files) error {
	var group errgroup.Group
	for name, data := range written {
		group.Go(func() error {
			dir, err := nofollow.OpenDir(root)
			if err != nil {
				return err
			}
			defer dir.Close()
			return writeIn(dir, name, data)
		})
	}
	return group.Wait()
}

func writeIn(dir *nofollow.Dir, name string, data []byte) error {
	if first, rest, isNested := strings.Cut(name, "/"); isNested {
		if err := dir.Mkdir(first, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		sub, err := dir.Sub(first)
		if err != nil {
			return err
		}
		defer sub.Close()
		return writeIn(sub, rest, data)
	}
	staged := "." + rand.Text()
	file, err := dir.Create(staged, 0o666)
	if err != nil {
		return err
	}
	if err = statefile.Fill(file, data); err == nil {
		err = dir.Replace(staged, name)
	}
	if err != nil {
		return errors.Join(err, dir.Remove(staged))
	}
	return dir.Sync()
}

// read gives a file of a step only as the audit chain knows it.
func (r *Repo) read(e *event, name string) ([]byte, error) {
	path := filepath.Join(r.folder(e.InState), filepath.FromSlash(name))
	file, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, fmt.Errorf("a file that the audit chain records is gone or cannot be read: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestFile))
	if err == nil && sum(data) != e.Files[name] {
		return nil, policy.Refuse("%s has been changed: its SHA-256 is not the one on the audit chain", path)
	}
	return data, err
}
