package mailbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	tempFolder, rejectedFolder, workersFolder, cancelFolder = "tmp", "rejected", "workers", "cancelled"
	labelFile                                               = "mailbox.json"
)

// A Box is one side's use of the mailbox. It is safe for concurrent use, also by several processes.
type Box struct {
	dir string
	// private is this side's own folder.
	private string
	home    string
	lock    *statefile.Lock
	// key changes when the mailbox is deleted and made again.
	key atomic.Pointer[string]
}

// Dir gives the mailbox's folder.
func Dir(s policy.Settings) string {
	return cmp.Or(s.RelayDir, filepath.Join(s.Home, "relay", "mailbox"))
}

type keyRecord struct {
	Version int    `json:"v"`
	Key     string `json:"key"`
	// Shared says that another home has it too.
	Shared bool `json:"shared,omitzero"`
}

// A label says which key a mailbox goes with.
type label struct {
	Version int    `json:"v"`
	KeyID   string `json:"keyId"`
}

var keyPattern = lazy.Regexp(`^[A-Z2-7]{52}$`)

func keyFile(home string) string { return filepath.Join(home, "relay", "key.json") }

func keyID(key string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte("key id "+key))) }

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var stated struct{ V int }
	if json.Unmarshal(data, &stated) != nil || stated.V < 1 {
		return fmt.Errorf("%s is damaged; remove it, and run `drawbridge relay pair`", path)
	} else if stated.V > formatVersion {
		return fmt.Errorf("%s has version %d; upgrade Drawbridge", path, stated.V)
	}
	return json.Unmarshal(data, into)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return statefile.Replace(path, append(data, '\n'))
}

// Open makes the mailbox and a key where there are none, so two sides in one home need no pairing.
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
	if err := b.create(s.Home); err != nil {
		return nil, fmt.Errorf("the mailbox %s cannot be set up: %w", b.dir, err)
	}
	return b, b.loadKey()
}

func (b *Box) loadKey() error {
	var l label
	var k keyRecord
	if err := readJSON(b.path(labelFile), &l); err != nil {
		return err
	}
	if err := readJSON(keyFile(b.home), &k); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if !keyPattern().MatchString(k.Key) || keyID(k.Key) != l.KeyID {
		return fmt.Errorf(
			"this side does not have the key of the mailbox %s; the person pairs the two sides with `drawbridge relay pair`",
			b.dir,
		)
	}
	b.key.Store(&k.Key)
	for _, folder := range []string{tempFolder, rejectedFolder, workersFolder, cancelFolder, string(Pending), string(Running), string(Completed), string(Failed)} {
		if err := os.MkdirAll(b.path(folder), statefile.FolderMode); err != nil {
			return err
		}
	}
	return nil
}

// currentKey returns the key of the mailbox that is there now. After the state folder is deleted, another process may
// have made a new one, where whatever is signed with the old key counts as forged.
func (b *Box) currentKey() (string, error) {
	var l label
	err := readJSON(b.path(labelFile), &l)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the mailbox %s %w", b.dir, statefile.ErrGone)
	}
	if err == nil && l.KeyID != keyID(*b.key.Load()) {
		err = b.loadKey()
	}
	return *b.key.Load(), err
}

func (b *Box) create(home string) error {
	if policy.Within(policy.RealPath(b.dir), policy.RealPath(keyFile(home))) {
		return errors.New("it would hold the key; give RELAY_DIR a folder of its own")
	} else if _, err := os.Stat(b.path(labelFile)); err == nil {
		return nil
	}
	k := keyRecord{Version: formatVersion, Key: rand.Text() + rand.Text()}
	err := readJSON(keyFile(home), &k)
	if errors.Is(err, fs.ErrNotExist) {
		err = writeJSON(keyFile(home), k)
	}
	if err != nil {
		return err
	}
	return writeJSON(b.path(labelFile), label{formatVersion, keyID(k.Key)})
}

// Share gives the key of a side's mailbox, for Join on the other.
func Share(ctx context.Context, s policy.Settings) (key string, err error) {
	b, err := Open(ctx, s)
	if err != nil {
		return "", err
	}
	key = *b.key.Load()
	return key, writeJSON(keyFile(s.Home), keyRecord{formatVersion, key, true})
}

// Join gives a side the key of a mailbox that the other has made.
func Join(s policy.Settings, typed string) error {
	key := strings.ToUpper(strings.Join(strings.Fields(typed), ""))
	var l label
	switch err := readJSON(filepath.Join(Dir(s), labelFile), &l); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not the other side's mailbox; name that with --dir", Dir(s))
	case err != nil:
		return err
	case policy.Within(policy.RealPath(Dir(s)), policy.RealPath(keyFile(s.Home))):
		return fmt.Errorf("the mailbox %s would hold this side's key", Dir(s))
	case !keyPattern().MatchString(key) || keyID(key) != l.KeyID:
		return fmt.Errorf(
			"that is not the key of the mailbox %s; `drawbridge relay pair --show-key` prints it on the other side",
			Dir(s),
		)
	}
	return writeJSON(keyFile(s.Home), keyRecord{formatVersion, key, true})
}

// IsShared reports whether another home has been paired with this one.
func IsShared(s policy.Settings) bool {
	var k keyRecord
	return readJSON(keyFile(s.Home), &k) == nil && k.Shared
}

// Exists reports whether a side has used the relay.
func Exists(s policy.Settings) bool {
	_, err := os.Stat(filepath.Join(Dir(s), labelFile))
	return err == nil
}
