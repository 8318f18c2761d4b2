package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

const (
	defaultFileSize = 16 << 20
	// An entry is with the system before Append returns, so it outlives the
	// process. Syncing each one would triple the time of a read.
	syncDelay = time.Second
	lockWait  = 10 * time.Second
)

// Dir is where the chain is kept under DRAWBRIDGE_HOME.
func Dir(home string) string { return filepath.Join(home, "audit") }

func newLock(dir string) *statefile.Lock { return statefile.NewLock(filepath.Join(dir, "lock")) }

// A Log appends to the chain in one folder. It is safe for concurrent use, also
// with other processes. It keeps no file open, so it never writes to one that
// has been removed or replaced.
type Log struct {
	dir      string
	lock     *statefile.Lock
	fileSize int64
	token    string

	mu       sync.Mutex
	unsynced head // where this process last left the chain
	timer    *time.Timer
}

// Open gives the chain under DRAWBRIDGE_HOME. Nothing is touched before the first Append.
func Open(home string) *Log {
	return &Log{dir: Dir(home), lock: newLock(Dir(home)), fileSize: defaultFileSize, token: os.Getenv(TokenVariable)}
}

// TokenVariable holds the name of the gateway's token for which a process works.
const TokenVariable = "DRAWBRIDGE_TOKEN_NAME"

// For gives a log that puts a token's name on each entry.
func For(home, token string) *Log {
	l := Open(home)
	l.token = token
	return l
}

// Append adds an entry and gives its number. The caller has redacted data.
func (l *Log) Append(kind, tool string, data any) (int64, error) {
	encoded, err := json.Marshal(data, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return 0, err
	}
	if l.token != "" && len(encoded) > 2 && encoded[0] == '{' {
		name, _ := jsontext.AppendQuote(nil, l.token) // which mends invalid text
		encoded = fmt.Appendf(nil, `{"token":%s,%s`, name, encoded[1:])
	}
	var end head
	err = l.locked(func(w *writer) error {
		if err := w.catchUp(); err != nil {
			return err
		}
		if w.head.size >= l.fileSize {
			if err := w.rotate(); err != nil {
				return err
			}
		}
		err := w.append("", kind, tool, encoded)
		end = w.head
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("the audit chain cannot be written: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if end.seq > l.unsynced.seq {
		l.unsynced = end
	}
	if l.timer == nil {
		l.timer = time.AfterFunc(syncDelay, func() { _ = l.Sync() }) // a failure shows at the next Append
	}
	return end.seq, nil
}

// Sync puts this process's entries on disk. Call it before exit.
func (l *Log) Sync() error {
	l.mu.Lock()
	end, timer := l.unsynced, l.timer
	l.unsynced, l.timer = head{}, nil
	l.mu.Unlock()
	if timer == nil {
		return nil
	}
	timer.Stop()
	file, err := os.OpenFile(fileName(l.dir, end.file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return l.locked(func(w *writer) error {
		if !w.hasHead {
			return nil
		}
		w.head.synced = max(w.head.synced, end.seq)
		return w.saveHead()
	})
}

func (l *Log) locked(do func(*writer) error) error {
	if !filepath.IsAbs(l.dir) {
		return errors.New("DRAWBRIDGE_HOME is not known")
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	if err := l.lock.Acquire(ctx); err != nil {
		return err
	}
	defer l.lock.Release()
	headFile, err := os.OpenFile(filepath.Join(l.dir, headName), os.O_RDWR|os.O_CREATE|statefile.Quick, statefile.FileMode)
	if err != nil {
		return err
	}
	w := &writer{dir: l.dir, headFile: headFile}
	defer w.close()
	w.head, w.hasHead = readHead(headFile)
	return do(w)
}
