package gateway

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

var tokenName = lazy.Regexp(`^\w[\w.@-]{0,63}$`)

// A Token is what is stored of one. Its secret is not: the file's name is the hash of it.
type Token struct {
	Version int    `json:"v"`
	Name    string `json:"name"`
	// Bridges are the children that it reaches; with none, all that are served.
	Bridges []string  `json:"bridges,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`

	file string
}

// Tokens are those of a state folder.
type Tokens struct{ folder string }

// TokensIn opens nothing.
func TokensIn(home string) Tokens { return Tokens{filepath.Join(home, "tokens")} }

func (t Tokens) fileOf(secret string) string {
	return filepath.Join(t.folder, fmt.Sprintf("%x.json", sha256.Sum256([]byte(secret))))
}

func readToken(file string) (token Token, err error) {
	data, err := os.ReadFile(file)
	if token.file = file; err != nil || json.Unmarshal(data, &token) != nil || token.Version != 1 || token.Name == "" {
		return Token{}, errors.New("the token is unknown, or has been revoked")
	}
	return token, nil
}

// liveToken reads the file each time, so that a revocation holds at once.
func liveToken(file string) (Token, error) {
	token, err := readToken(file)
	if err == nil && time.Now().After(token.Expires) {
		err = errors.New("the token has expired")
	}
	return token, err
}

// List gives them, oldest first.
func (t Tokens) List() []Token {
	all := []Token{}
	entries, _ := os.ReadDir(t.folder) // there is none before the first
	for _, entry := range entries {
		if token, err := readToken(filepath.Join(t.folder, entry.Name())); err == nil {
			all = append(all, token)
		}
	}
	slices.SortFunc(all, func(a, b Token) int { return a.Created.Compare(b.Created) })
	return all
}

func (t Tokens) named(name string) (Token, bool) {
	all := t.List()
	if i := slices.IndexFunc(all, func(token Token) bool { return strings.EqualFold(token.Name, name) }); i >= 0 {
		return all[i], true
	}
	return Token{}, false
}

// Create gives the secret, which cannot be had again.
func (t Tokens) Create(
	ctx context.Context,
	name string,
	bridges []string,
	lifetime time.Duration,
) (secret string, err error) {
	if !tokenName().MatchString(name) {
		return "", errors.New("a token's name has up to 64 letters, digits and _ . @ -")
	}
	lock := statefile.NewLock(filepath.Join(t.folder, "lock"))
	if err := lock.Acquire(ctx); err != nil {
		return "", err
	}
	defer lock.Release()
	const keptAfterExpiry = 30 * statefile.Day
	for _, old := range t.List() {
		if time.Since(old.Expires) > keptAfterExpiry {
			_ = os.Remove(old.file) // It allows nothing, and the next token tries again.
		}
	}
	if _, isTaken := t.named(name); isTaken {
		return "", fmt.Errorf("there is a token named %s already; revoke it, or choose another name", name)
	}
	secret = "drawbridge_" + rand.Text() + rand.Text()
	data, _ := json.Marshal(
		Token{Version: 1, Name: name, Bridges: bridges, Created: time.Now(), Expires: time.Now().Add(lifetime)},
	) // of plain values
	return secret, statefile.Replace(t.fileOf(secret), data)
}

// Revoke removes a token by its name.
func (t Tokens) Revoke(name string) error {
	token, found := t.named(name)
	if !found {
		return fmt.Errorf("there is no token named %q; `drawbridge token list` shows them", name)
	}
	return errors.Join(os.Remove(token.file), statefile.SyncFolder(t.folder))
}
