package mailbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The mailbox has these beside the folder of each Status.
const (
	tempFolder     = "tmp"
	rejectedFolder = "rejected"
	workersFolder  = "workers"
	cancelFolder   = "cancelled"
	labelFile      = "mailbox.json"
)

// A Box is one side's use of the mailbox. It is safe for concurrent use, also by several processes.
type Box struct {
	dir     string                 // the folder that both sides share
	home    string                 // this side's DRAWBRIDGE_HOME
	private string                 // this side's own relay folder, with its key, locks and ledger
	lock    *statefile.Lock        // makes this side's processes claim one message at a time
	key     atomic.Pointer[string] // changes if the mailbox is deleted and made again
}

// Dir returns the mailbox's folder.
func Dir(s policy.Settings) string {
	return cmp.Or(s.RelayDir, filepath.Join(s.Home, "relay", "mailbox"))
}

// Exists reports whether the mailbox has been made, which happens when a side first uses the relay.
func Exists(s policy.Settings) bool {
	_, err := os.Stat(filepath.Join(Dir(s), labelFile))
	return err == nil
}

// Open returns this side's use of the mailbox. It makes the mailbox and a key where there are none, so two sides in
// one home need no pairing.
func Open(ctx context.Context, s policy.Settings) (*Box, error) {
	b := &Box{dir: Dir(s), home: s.Home, private: filepath.Dir(keyFile(s.Home))}
	b.lock = statefile.NewLock(filepath.Join(b.private, "lock"))
	err := b.loadKey()
	if !errors.Is(err, fs.ErrNotExist) {
		return b, err
	}
	if err := b.lock.Acquire(ctx); err != nil {
		return nil, err
	}
	defer b.lock.Release()
	if err := b.create(); err != nil {
		return nil, fmt.Errorf("the mailbox %s cannot be set up: %w", b.dir, err)
	}
	return b, b.loadKey()
}

// create labels a new mailbox with this side's key, and first makes a key if there is none. The caller holds b.lock.
func (b *Box) create() error {
	if holdsKeyFile(b.dir, b.home) {
		return errors.New("it would hold the key; give RELAY_DIR a folder of its own")
	}
	if _, err := os.Stat(b.path(labelFile)); err == nil {
		return nil // Another process was first.
	}
	record := keyRecord{Version: formatVersion, Key: rand.Text() + rand.Text()}
	err := readJSON(keyFile(b.home), &record)
	if errors.Is(err, fs.ErrNotExist) {
		err = writeJSON(keyFile(b.home), record)
	}
	if err != nil {
		return err
	}
	return writeJSON(b.path(labelFile), label{Version: formatVersion, KeyID: keyID(record.Key)})
}
