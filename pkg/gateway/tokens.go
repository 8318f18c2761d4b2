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

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

var tokenNamePattern = lazy.Regexp(`^\w[\w.@-]{0,63}$`)

const (
	// tokenVersion is the format of a token's file. A file of another version is no token.
	tokenVersion = 1
	// keptAfterExpiry is how long an expired token is still listed.
	keptAfterExpiry = 30 * statefile.Day
)

// A Token is the stored record of a bearer token. The secret is not stored: its hash is the name of the file.
type Token struct {
	Version int    `json:"v"`
	Name    string `json:"name"`
	// Bridges are the children that the token reaches; with none, it reaches all that are served. PluginPrefix and
	// a name stand for one plugin.
	Bridges []string  `json:"bridges,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`

	file string
}

// PluginPrefix comes before the name of a plugin among a token's Bridges.
const PluginPrefix = pluginsChild + ":"

// reached returns those of some children that the token reaches.
func (t Token) reached(children []Child) (reached []Child) {
	var plugins []string
	for _, name := range t.Bridges {
		if plugin, isOne := strings.CutPrefix(name, PluginPrefix); isOne {
			plugins = append(plugins, plugin)
		}
	}
	for _, child := range children {
		switch {
		case t.Bridges == nil, slices.Contains(t.Bridges, child.Name):
		case child.Name == pluginsChild && plugins != nil:
			child.env = []string{catalog.OnlyPluginsVariable + "=" + strings.Join(plugins, ",")}
		default:
			continue
		}
		reached = append(reached, child)
	}
	return reached
}

// Tokens is the store of a state folder's tokens, with a file for each.
type Tokens struct{ folder string }

// TokensIn returns the store of the tokens in a state folder. It does not touch the disk.
func TokensIn(home string) Tokens { return Tokens{folder: filepath.Join(home, "tokens")} }

// fileOf returns the path at which the token with this secret is stored, if there is one.
func (t Tokens) fileOf(secret string) string {
	return filepath.Join(t.folder, fmt.Sprintf("%x.json", sha256.Sum256([]byte(secret))))
}

// readToken returns the token in a file, even an expired one. Its error does not say why there is none, since it goes
// to whoever sent the secret.
func readToken(file string) (Token, error) {
	token := Token{file: file}
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &token)
	}
	if err != nil || token.Version != tokenVersion || token.Name == "" {
		return Token{}, errors.New("the token is unknown, or has been revoked")
	}
	return token, nil
}

// liveToken returns the token in a file, or an error if it has expired or been revoked. It reads the file each time,
// so that a revocation holds at once.
func liveToken(file string) (Token, error) {
	token, err := readToken(file)
	if err == nil && time.Now().After(token.Expires) {
		err = errors.New("the token has expired")
	}
	return token, err
}

// List returns the tokens that have not been revoked, expired ones too, oldest first.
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

// named returns the token with this name, in any letter case, and reports whether there is one.
func (t Tokens) named(name string) (Token, bool) {
	all := t.List()
	if i := slices.IndexFunc(all, func(token Token) bool { return strings.EqualFold(token.Name, name) }); i >= 0 {
		return all[i], true
	}
	return Token{}, false
}

// Create stores a new token and returns its secret, which cannot be had again. With no bridges, the token reaches all
// that are served.
func (t Tokens) Create(ctx context.Context, name string, bridges []string, lifetime time.Duration) (string, error) {
	if !tokenNamePattern().MatchString(name) {
		return "", errors.New("a token's name has up to 64 letters, digits and _ . @ -")
	}
	lock := statefile.NewLock(filepath.Join(t.folder, "lock"))
	if err := lock.Acquire(ctx); err != nil {
		return "", err
	}
	defer lock.Release()
	t.removeLongExpired()
	if _, isTaken := t.named(name); isTaken {
		return "", fmt.Errorf("there is a token named %s already; revoke it, or choose another name", name)
	}
	now := time.Now()
	token := Token{Version: tokenVersion, Name: name, Bridges: bridges, Created: now, Expires: now.Add(lifetime)}
	data, _ := json.Marshal(token) // It holds only plain values.
	secret := "drawbridge_" + rand.Text() + rand.Text()
	return secret, statefile.Replace(t.fileOf(secret), data)
}

// removeLongExpired removes the tokens that expired over keptAfterExpiry ago.
func (t Tokens) removeLongExpired() {
	for _, token := range t.List() {
		if time.Since(token.Expires) > keptAfterExpiry {
			_ = os.Remove(token.file) // It allows nothing, and the next Create tries again.
		}
	}
}

// Revoke removes a token by its name.
func (t Tokens) Revoke(name string) error {
	token, found := t.named(name)
	if !found {
		return fmt.Errorf("there is no token named %q; `drawbridge token list` shows them", name)
	}
	return errors.Join(os.Remove(token.file), statefile.SyncFolder(t.folder))
}
