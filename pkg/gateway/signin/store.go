// Package signin is OAuth for remote MCP servers, as the MCP specification has it.
//
// Start at Store. Its Login finds the authorization server (discover.go) and takes the person through it (login.go),
// and its Transport sends and refreshes the token (transport.go).
package signin

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zalando/go-keyring"
	"golang.org/x/oauth2"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	fileVersion    = 1
	keyringService = "Drawbridge"
)

// A login is all that is kept for one server.
type login struct {
	// Resource is the server as its tokens name it.
	Resource     string           `json:"resource"`
	Issuer       string           `json:"issuer"`
	TokenURL     string           `json:"tokenUrl"`
	RevokeURL    string           `json:"revokeUrl,omitempty"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	// Scopes are those that were asked for, and those that the server has since said that it needs.
	Scopes []string      `json:"scopes,omitempty"`
	Token  *oauth2.Token `json:"token"`
}

// A file is the stored form of a login. A keyring's entries are too small for some tokens, so it has only the key with
// which Sealed is encrypted. Where there is no keyring, the login stands in Plain.
type file struct {
	Version int    `json:"v"`
	Sealed  []byte `json:"sealed,omitempty"`
	Plain   *login `json:"plain,omitempty"`
}

// A Store has a state folder's logins. The zero Store has none.
type Store struct{ folder string }

// In returns the Store in a state folder. It does not touch the disk.
func In(home string) Store { return Store{folder: filepath.Join(home, "logins")} }

// path returns the file of a server's login. It is also the name of its key in the keyring.
func (s Store) path(server string) string {
	return filepath.Join(s.folder, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(server))))
}

// locked runs do while no other process changes a login. A refresh token may be good for only one use.
func (s Store) locked(ctx context.Context, server string, do func() error) error {
	lock := statefile.NewLock(s.path(server) + ".lock")
	if err := lock.Acquire(ctx); err != nil {
		return err
	}
	defer lock.Release()
	return do()
}

// read returns a server's login, or nil if there is none.
func (s Store) read(server string) (*login, error) {
	path := s.path(server)
	data, err := os.ReadFile(path)
	if s.folder == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // Most servers need no login.
	}
	var stored file
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if stored.Version > fileVersion {
		return nil, fmt.Errorf("%s has format version %d; upgrade Drawbridge", path, stored.Version)
	}
	if err == nil && stored.Plain == nil {
		stored.Plain, err = unseal(path, stored.Sealed)
	}
	if err != nil {
		return nil, fmt.Errorf("the login in %s cannot be read: %w", path, err)
	}
	return stored.Plain, nil
}

func unseal(path string, sealed []byte) (l *login, err error) {
	box, err := keyOf(path, false)
	if err != nil {
		return nil, fmt.Errorf("its key is in the system's keyring: %w", err)
	}
	plain, err := box.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, err
	}
	return l, json.Unmarshal(plain, &l)
}

// write stores a login, and reports whether a keyring guards it.
func (s Store) write(server string, l *login) (isSealed bool, err error) {
	path, stored := s.path(server), file{Version: fileVersion, Plain: l}
	if box, err := keyOf(path, true); err == nil {
		plain, _ := json.Marshal(l) // It holds only plain values.
		stored.Plain, stored.Sealed = nil, box.Seal(nil, nil, plain, nil)
	}
	data, _ := json.Marshal(stored)
	return stored.Plain == nil, statefile.Replace(path, data)
}

// remove forgets a login and its key.
func (s Store) remove(server string) error {
	if mayUseKeyring() {
		_ = keyring.Delete(keyringService, s.path(server)) // There may be no key, and one without its file is harmless.
	}
	return os.Remove(s.path(server))
}

// mayUseKeyring keeps tests out of the developer's keyring, unless they have started one of their own.
func mayUseKeyring() bool {
	return !policy.IsUnderTest() || os.Getenv("DBUS_SESSION_BUS_ADDRESS") != ""
}

// keyOf returns the cipher for the key that the keyring has under a name.
func keyOf(name string, mayCreate bool) (cipher.AEAD, error) {
	if !mayUseKeyring() {
		return nil, keyring.ErrUnsupportedPlatform
	}
	written, err := keyring.Get(keyringService, name)
	if mayCreate && errors.Is(err, keyring.ErrNotFound) {
		key := make([]byte, 32)
		rand.Read(key)
		written = hex.EncodeToString(key)
		err = keyring.Set(keyringService, name, written)
	}
	if err != nil {
		return nil, err
	}
	key, _ := hex.DecodeString(written) // NewCipher refuses what is no key.
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
