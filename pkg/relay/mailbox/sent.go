package mailbox

import (
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A SentJob is this side's own note of a job that it has posted, by which a later chat finds the job again. It is
// stored, so a field may be added but never altered or dropped.
type SentJob struct {
	Version int `json:"v"`
	// Prompt is masked and cut, and Folder is spelled by policy.Portable.
	Prompt string `json:"prompt"`
	Folder string `json:"folder"`
	// View is all that the sender could read, and so all that the job's result may hold.
	View policy.View `json:"view"`

	// ID and Time come from the file's name.
	ID   string    `json:"-"`
	Time time.Time `json:"-"`
}

func (b *Box) sentFolder() string { return filepath.Join(b.private, "sent") }

// NoteSent stores the note of a job, for as long as its result is kept. It is not synced, since sending would wait for
// that, and a loss only takes the job off the list.
func (b *Box) NoteSent(job SentJob) error {
	job.Version = formatVersion
	data, err := json.Marshal(job, jsontext.AllowInvalidUTF8(true))
	if err := errors.Join(err, os.MkdirAll(b.sentFolder(), statefile.FolderMode)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.sentFolder(), fileName{id: job.ID}.String()), data, statefile.FileMode)
}

// Sent returns the notes that can be read, newest first.
func (b *Box) Sent() iter.Seq[SentJob] {
	return func(yield func(SentJob) bool) {
		entries, _ := os.ReadDir(b.sentFolder()) // The folder is absent until the first job.
		for _, entry := range slices.Backward(entries) {
			var job SentJob
			name, isOurs := parseName(entry.Name())
			if !isOurs || readJSON(filepath.Join(b.sentFolder(), entry.Name()), &job) != nil {
				continue
			}
			job.ID, job.Time = name.id, timeOf(name.id)
			if !yield(job) {
				return
			}
		}
	}
}
