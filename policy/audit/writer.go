package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// A writer is the end of the chain, while the lock is held.
//
// It checks the lock before each write. Otherwise, after the state folder is deleted and made again, it could write
// to the new chain while another process holds the new lock.
type writer struct {
	dir      string
	lock     *statefile.Lock
	headFile *os.File
	file     *os.File
	head     head
	hasHead  bool
}

func (w *writer) close() {
	w.headFile.Close()
	if w.file != nil {
		w.file.Close()
	}
}

// saveHead overwrites the head's file, and does not sync it.
func (w *writer) saveHead() error {
	_, err := w.headFile.WriteAt(w.head.bytes(), 0)
	return err
}

// openFile opens the file that the head names for appending, and creates it if it is missing.
func (w *writer) openFile() (err error) {
	const flags = os.O_WRONLY | os.O_APPEND | statefile.NoPolling
	path := fileName(w.dir, w.head.file)
	w.file, err = os.OpenFile(path, flags, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.lock.Check(); err != nil {
		return err
	}
	w.file, err = os.OpenFile(path, flags|os.O_CREATE, statefile.FileMode)
	return err
}

// markSynced notes in the head that the entries up to seq are on disk.
func (w *writer) markSynced(seq int64) error {
	if !w.hasHead || seq > w.head.seq || w.lock.Check() != nil {
		return nil //nolint:nilerr // The entries were on a chain that is no longer here.
	}
	w.head.synced = max(w.head.synced, seq)
	return w.saveHead()
}

// append writes an entry and moves the head. The lead goes before the entry, to end a line that a crash has cut short.
func (w *writer) append(lead, kind, tool string, data []byte) error {
	now := time.Now().UTC()
	entry := Entry{
		Version:  version,
		Seq:      w.head.seq + 1,
		Time:     now.Format(timeFormat),
		Kind:     kind,
		Tool:     tool,
		Data:     data,
		PrevHash: w.head.hash,
	}
	line, err := entry.seal()
	if err != nil {
		return err
	}
	if lead != "" {
		line = append([]byte(lead), line...)
	}
	if err := w.lock.Check(); err != nil {
		return err
	}
	if _, err := w.file.Write(line); err != nil {
		_ = os.Truncate(w.file.Name(), w.head.size) // if this fails too, the next append finds a torn line
		return err
	}
	w.head.seq, w.head.hash = entry.Seq, entry.Hash
	w.head.written = now.Unix()
	w.head.size += int64(len(line))
	return w.saveHead()
}

// rotate starts the next file. All of it is synced, so the head never names an older file than the newest.
func (w *writer) rotate() error {
	if err := w.lock.Check(); err != nil {
		return err
	}
	if w.file != nil {
		if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
			return err
		}
	}
	w.head.file++
	w.head.size = 0
	w.head.synced = w.head.seq
	if err := w.saveHead(); err != nil {
		return err
	}
	if err := w.headFile.Sync(); err != nil {
		return err
	}
	if err := w.openFile(); err != nil {
		return err
	}
	return statefile.SyncFolder(w.dir)
}

// catchUp opens the newest file, and makes the head agree with it.
func (w *writer) catchUp() error {
	if !w.hasHead {
		w.head = head{hash: genesis}
		files := chainFiles(w.dir)
		if len(files) == 0 {
			return w.rotate()
		}
		w.head.file = files[len(files)-1].number
	}
	if err := w.openFile(); err != nil {
		return err
	}
	info, err := w.file.Stat()
	if err != nil || (w.hasHead && info.Size() == w.head.size) {
		return err
	}
	return w.repair()
}

// repair goes on from what a crash left. After anything else it goes on from the
// head, so that the break stays in the chain for Verify to name.
func (w *writer) repair() error {
	last, reachesHead, err := w.lastEntry()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(w.file.Name())
	if err != nil {
		return err
	}

	found := repair{HeadMissing: !w.hasHead}
	if last.Seq < w.head.seq && w.head.explainsLoss(last.Seq) {
		found.Lost = w.head.seq - last.Seq
	}
	if reachesHead || found.Lost > 0 {
		w.head.seq, w.head.hash = last.Seq, last.Hash
	}
	w.head.size = int64(len(content))

	lead := ""
	if tail := content[bytes.LastIndexByte(content, '\n')+1:]; len(tail) > 0 {
		lead = "\n"
		if _, err := ParseLine(tail); err != nil {
			found.Torn = new(DigestOf(tail))
		}
	}
	if lead == "" && found == (repair{}) {
		return nil
	}
	data, err := json.Marshal(found)
	if err != nil {
		return err
	}
	return w.append(lead, kindRepair, "", data)
}

// lastEntry returns the last sound entry in the newest two files, and whether the head's entry is among their entries.
func (w *writer) lastEntry() (last Entry, reachesHead bool, err error) {
	last = Entry{Hash: genesis}
	reachesHead = w.head.seq == 0
	for _, file := range chainFiles(w.dir) {
		if file.number < w.head.file-1 {
			continue
		}
		for line, err := range file.lines() {
			if err != nil {
				return Entry{}, false, err
			}
			if entry, err := ParseLine(line.text); err == nil {
				last = entry
				reachesHead = reachesHead || entry.Hash == w.head.hash
			}
		}
	}
	return last, reachesHead, nil
}
