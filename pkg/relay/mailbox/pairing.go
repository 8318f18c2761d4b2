package mailbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A keyRecord is the content of a side's key file.
type keyRecord struct {
	Version int    `json:"v"`
	Key     string `json:"key"`
	// Shared is set once another home has the key too.
	Shared bool `json:"shared,omitzero"`
}

// A label is the content of labelFile, which says which key a mailbox goes with.
type label struct {
	Version int    `json:"v"`
	KeyID   string `json:"keyId"`
}

var keyPattern = lazy.Regexp(`^[A-Z2-7]{52}$`)

// keyFile returns the path of the key file in a state folder.
func keyFile(home string) string { return filepath.Join(home, "relay", "key.json") }

// keyID returns a fingerprint of a key, which gives nothing of it away.
func keyID(key string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte("key id "+key))) }

// matches reports whether a key is well formed, and is the one that the label names.
func (l label) matches(key string) bool {
	return keyPattern().MatchString(key) && keyID(key) == l.KeyID
}

// holdsKeyFile reports whether a mailbox in dir would contain a side's key file, which the other side must not read.
func holdsKeyFile(dir, home string) bool {
	return policy.Within(policy.RealPath(dir), policy.RealPath(keyFile(home)))
}

// readJSON decodes a label or a key file, if its version is one that this build knows.
func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lenient := json.JoinOptions(
		json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	)
	var header struct {
		Version int `json:"v"`
	}
	if json.Unmarshal(data, &header, lenient) != nil || header.Version < 1 {
		return fmt.Errorf("%s is damaged; remove it, and run `drawbridge relay pair`", path)
	}
	if header.Version > formatVersion {
		return fmt.Errorf("%s has version %d; upgrade Drawbridge", path, header.Version)
	}
	return json.Unmarshal(data, into, lenient)
}

// writeJSON replaces a label or a key file.
func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return statefile.Replace(path, append(data, '\n'))
}

// loadKey reads this side's key, checks that it is the mailbox's, and makes any of the mailbox's folders that is gone.
func (b *Box) loadKey() error {
	var l label
	if err := readJSON(b.path(labelFile), &l); err != nil {
		return err
	}
	var record keyRecord
	if err := readJSON(keyFile(b.home), &record); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !l.matches(record.Key) {
		return fmt.Errorf("this side does not have the key of the mailbox %s; "+
			"the person pairs the two sides with `drawbridge relay pair`", b.dir)
	}
	b.key.Store(&record.Key)
	folders := []Status{tempFolder, rejectedFolder, workersFolder, cancelFolder, Pending, Running, Completed, Failed}
	for _, folder := range folders {
		if err := os.MkdirAll(b.path(string(folder)), statefile.FolderMode); err != nil {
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

// Share returns the key of a side's mailbox, for Join on the other side, and records that it has been shared.
func Share(ctx context.Context, s policy.Settings) (key string, err error) {
	b, err := Open(ctx, s)
	if err != nil {
		return "", err
	}
	key = *b.key.Load()
	return key, writeJSON(keyFile(s.Home), keyRecord{Version: formatVersion, Key: key, Shared: true})
}

// Join stores the key of a mailbox that the other side has made. The key may be typed in any case and with spaces.
func Join(s policy.Settings, typed string) error {
	key := strings.ToUpper(strings.Join(strings.Fields(typed), ""))
	var l label
	err := readJSON(filepath.Join(Dir(s), labelFile), &l)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not the other side's mailbox; name that with --dir", Dir(s))
	case err != nil:
		return err
	case holdsKeyFile(Dir(s), s.Home):
		return fmt.Errorf("the mailbox %s would hold this side's key", Dir(s))
	case !l.matches(key):
		return fmt.Errorf("that is not the key of the mailbox %s; "+
			"`drawbridge relay pair --show-key` prints it on the other side", Dir(s))
	}
	return writeJSON(keyFile(s.Home), keyRecord{Version: formatVersion, Key: key, Shared: true})
}

// IsShared reports whether another home has been paired with this one.
func IsShared(s policy.Settings) bool {
	var k keyRecord
	return readJSON(keyFile(s.Home), &k) == nil && k.Shared
}
