package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// The verdicts of Verify.
const (
	Pass = "PASS"
	Fail = "FAIL"
)

// A Report is what Verify found.
type Report struct {
	Status string `json:"status"`
	// Entries counts the sound entries before any break, and LastHash is the hash of the last.
	Entries  int64  `json:"entries"`
	LastHash string `json:"lastHash,omitempty"`

	File            string `json:"file,omitempty"`
	FirstBrokenLine int    `json:"firstBrokenLine,omitzero"`
	Problem         string `json:"problem,omitempty"`
	// Notes are the marks of crashes, which are not tampering.
	Notes []string `json:"notes,omitempty"`
}

// Verify checks the chain in dir from its first entry to its head. Bridges may go on writing meanwhile.
func Verify(ctx context.Context, dir string) Report {
	end, hasHead, files := snapshot(ctx, dir)
	v := verifier{end: end, report: Report{Status: Pass, File: fileName(dir, 1)}, hash: genesis}
	if err := v.chain(dir, files, hasHead); err != nil {
		v.report.Status, v.report.Problem = Fail, err.Error()
	} else {
		v.report.File, v.report.FirstBrokenLine = "", 0
	}
	if v.report.Entries > 0 {
		v.report.LastHash = v.hash
	}
	return v.report
}

// snapshot reads the head and the files' sizes at one moment.
func snapshot(ctx context.Context, dir string) (end head, hasHead bool, files []chainFile) {
	if _, err := os.Stat(dir); err != nil {
		return head{}, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	// A read-only copy cannot be locked, and has no writer either.
	if lock := newLock(dir); lock.Acquire(ctx) == nil {
		defer lock.Release()
	}
	if file, err := os.Open(filepath.Join(dir, headName)); err == nil {
		defer file.Close()
		end, hasHead = readHead(file)
	}
	return end, hasHead, chainFiles(dir)
}

// A verifier keeps report.File and report.FirstBrokenLine at the line that an error would be about.
type verifier struct {
	end    head
	report Report
	hash   string
	torn   *Digest // a line that is no entry, until the next one explains it
}

func (v *verifier) chain(dir string, files []chainFile, hasHead bool) error {
	for i, file := range files {
		v.report.File, v.report.FirstBrokenLine = fileName(dir, i+1), 1
		if file.number != i+1 {
			return errors.New("is missing with its whole file")
		}
		if err := v.file(file, i == len(files)-1); err != nil {
			return err
		}
	}
	switch missing := v.end.seq - v.report.Entries; {
	case !hasHead && len(files) > 0:
		return fmt.Errorf("cannot be checked for: the file %q, which says where the chain ends, is missing or damaged", headName)
	case missing <= 0:
	case v.end.explainsLoss(v.report.Entries):
		v.note("the last %d entries did not reach the disk before the machine stopped", missing)
	case len(files) < v.end.file:
		v.report.File, v.report.FirstBrokenLine = fileName(dir, len(files)+1), 1
		return errors.New("is missing with its whole file")
	default:
		return fmt.Errorf("is missing: the tail was cut, and %d of %d entries are gone", missing, v.end.seq)
	}
	return nil
}

func (v *verifier) file(file chainFile, isNewest bool) error {
	for line, err := range file.lines() {
		if v.torn == nil {
			v.report.FirstBrokenLine = max(line.number, 1)
		}
		if err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
		entry, err := ParseLine(line.text)
		if v.torn != nil {
			if torn := repairIn(entry).Torn; err != nil || torn == nil || *torn != *v.torn {
				return errNotAnEntry
			}
			v.note("%s line %d was torn by a crash", file.path, v.report.FirstBrokenLine)
			v.torn, v.report.FirstBrokenLine = nil, line.number
		}
		switch {
		case errors.Is(err, errNotAnEntry) && isNewest && !line.ended:
			v.note("%s line %d is incomplete, as after a crash", file.path, line.number)
			return nil // if the head counts it, the tail was cut
		case errors.Is(err, errNotAnEntry):
			v.torn = new(DigestOf(line.text))
			continue
		case err != nil:
			return err
		}
		if err := v.link(entry); err != nil {
			return err
		}
		v.report.FirstBrokenLine++
	}
	if v.torn != nil {
		return errNotAnEntry
	}
	return nil
}

func (v *verifier) link(entry Entry) error {
	found, want := repairIn(entry), v.report.Entries+1
	switch {
	case entry.Seq != want:
		return fmt.Errorf("holds entry %d where entry %d belongs: lines were removed, added or reordered", entry.Seq, want)
	case entry.PrevHash != v.hash:
		return errors.New("does not follow from the line before it: that line was replaced")
	case entry.Seq == v.end.seq && entry.Hash != v.end.hash:
		return errors.New("is not the entry that the head records: the chain was rewritten")
	case found.HeadMissing:
		return fmt.Errorf("records that the file %q was missing, so entries before it may have been cut", headName)
	case found.Lost > 0:
		v.note("%d entries before entry %d did not reach the disk before the machine stopped", found.Lost, entry.Seq)
	}
	v.report.Entries, v.hash = entry.Seq, entry.Hash
	return nil
}

func (v *verifier) note(format string, args ...any) {
	v.report.Notes = append(v.report.Notes, fmt.Sprintf(format, args...))
}

func repairIn(entry Entry) (found repair) {
	if entry.Kind == kindRepair {
		_ = json.Unmarshal(entry.Data, &found) // other data explains nothing
	}
	return found
}
