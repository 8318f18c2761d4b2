package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	// defaultFileSize is the size at which the next chain file is begun.
	defaultFileSize = 16 << 20
	// An entry is with the system before Append returns, so it outlives the
	// process. Syncing each one would triple the time of a read.
	syncDelay   = time.Second
	lockTimeout = 10 * time.Second
)

// Dir returns the folder under DRAWBRIDGE_HOME in which the chain is kept.
func Dir(home string) string { return filepath.Join(home, "audit") }

// newLock returns the lock that every writer of the chain in dir takes.
func newLock(dir string) *statefile.Lock { return statefile.NewLock(filepath.Join(dir, "lock")) }

// A Log appends to the chain in one folder. It is safe for concurrent use, also
// with other processes. It keeps no file open, so it never writes to one that
// has been removed or replaced.
//
// A Log forgets no failure. After a failed append or sync, it adds no new entry until it has made up for that, and it
// tries to at each Append and each second. Every change begins with an Append, so changes are refused meanwhile.
type Log struct {
	dir      string
	lock     *statefile.Lock
	fileSize int64
	token    string
	logger   *slog.Logger
	syncFile func(*os.File) error

	// last is where this process last left the chain. The chain's lock guards it.
	last position
	// syncing is held through a sync, so that Sync does not return while the timer's is under way.
	syncing sync.Mutex

	mu       sync.Mutex
	unsynced span
	backlog  backlog
	timer    *time.Timer
}

// Open returns the chain under DRAWBRIDGE_HOME. Nothing is touched before the first Append.
func Open(home string) *Log { return OpenForToken(home, os.Getenv(TokenVariable)) }

// TokenVariable holds the name of the gateway's token for which a process works.
const TokenVariable = "DRAWBRIDGE_TOKEN_NAME"

// OpenForToken returns a log that puts a token's name on each entry.
func OpenForToken(home, token string) *Log {
	return &Log{
		dir:      Dir(home),
		lock:     newLock(Dir(home)),
		fileSize: defaultFileSize,
		token:    token,
		logger:   slog.Default(),
		syncFile: (*os.File).Sync,
	}
}

// SetLogger says where failures are reported, in place of standard error. Call it before the first Append.
func (l *Log) SetLogger(logger *slog.Logger) { l.logger = logger }

// Append adds an entry and returns its number. The caller has redacted data.
//
// If it fails, an entry that tells of something past is written later, and any other is counted on the chain as
// unrecorded. So a caller that has nothing to refuse may ignore the error.
func (l *Log) Append(kind, tool string, data any) (seq int64, err error) {
	encoded, err := json.Marshal(data, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	entry := draft{kind: kind, tool: tool, data: encoded}
	if err != nil {
		entry.data = nil
	} else {
		if l.token != "" {
			entry.data = withMember(entry.data, "token", l.token)
		}
		err = l.writing(func(w *writer) error {
			err := l.write(w, entry)
			seq = w.head.seq
			return err
		})
	}
	if err != nil {
		l.postpone(entry, err)
		return 0, fmt.Errorf("the audit chain cannot be written: %w", err)
	}
	return seq, nil
}

// A draft is an entry that has no place on the chain yet.
type draft struct {
	kind, tool string
	data       []byte
}

// withMember puts a member at the start of an encoded object that has others.
func withMember(object []byte, name, value string) []byte {
	if len(object) <= len("{}") || object[0] != '{' {
		return object
	}
	quoted, _ := jsontext.AppendQuote(nil, value) // It mends invalid text.
	return fmt.Appendf(nil, `{%q:%s,%s`, name, quoted, object[1:])
}

// writing calls do at the end of the chain, once all that this process owes the chain is on it.
func (l *Log) writing(do func(*writer) error) error {
	return l.locked(func(w *writer) error {
		if err := w.catchUp(); err != nil {
			return err
		}
		if earlier := l.last; w.head.seq < earlier.Seq {
			if err := l.writeRepair(w, repair{Replaced: &earlier}); err != nil {
				return err
			}
		}
		if err := l.settle(w); err != nil {
			return err
		}
		return do(w)
	})
}

// write appends an entry, and sees that it is synced soon.
func (l *Log) write(w *writer, entry draft) error {
	if w.head.size >= l.fileSize {
		if err := w.rotate(); err != nil {
			return err
		}
	}
	offset := w.head.size
	if err := w.append("", entry.kind, entry.tool, entry.data); err != nil {
		return err
	}
	l.last = position{Seq: w.head.seq, Hash: w.head.hash}

	l.mu.Lock()
	defer l.mu.Unlock()
	// An earlier file was synced when it was left, and a longer one has been replaced.
	if l.unsynced.file != w.head.file || l.unsynced.offset > offset {
		l.unsynced = span{file: w.head.file, offset: offset}
	}
	l.unsynced.lastSeq = w.head.seq
	l.syncSoon()
	return nil
}

// writeRepair appends a kindRepair entry.
func (l *Log) writeRepair(w *writer, found repair) error {
	data, err := json.Marshal(found, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return l.write(w, draft{kind: kindRepair, data: data})
}

// locked calls do with the chain's lock. It starts again if the folder goes meanwhile.
func (l *Log) locked(do func(*writer) error) (err error) {
	const attempts = 3
	if !filepath.IsAbs(l.dir) {
		return errors.New("DRAWBRIDGE_HOME is not known")
	}
	for range attempts {
		err = l.lockedOnce(do)
		if !errors.Is(err, statefile.ErrGone) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// lockedOnce takes the chain's lock, reads the head, and calls do.
func (l *Log) lockedOnce(do func(*writer) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	if err := l.lock.Acquire(ctx); err != nil {
		return err
	}
	defer l.lock.Release()
	const flags = os.O_RDWR | os.O_CREATE | statefile.NoPolling
	headFile, err := os.OpenFile(filepath.Join(l.dir, headName), flags, statefile.FileMode)
	if err != nil {
		return err
	}
	w := &writer{dir: l.dir, lock: l.lock, headFile: headFile}
	defer w.close()
	w.head, w.hasHead = readHead(headFile)
	return do(w)
}
