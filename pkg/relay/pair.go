package relay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Pairing says how the other side is reached. With nothing set, that side is the Windows around this WSL, or else this
// same home.
type Pairing struct {
	// OtherHome is the other side's DRAWBRIDGE_HOME, if this side can write there.
	OtherHome string
	// Dir is a folder for the mailbox that both sides can write to, for when it cannot.
	Dir string
	// ShowKey asks for this side's key, to be typed on the other.
	ShowKey bool
	// ReadKey asks the person for the key that the other side has printed.
	ReadKey func() (string, error)
}

const afterPairing = "Restart the clients. Where Claude Code is, `drawbridge relay work` runs Desktop's jobs."

// Pair gives both sides one key and one mailbox, or does this side's half of that. It returns what to tell the person.
func Pair(ctx context.Context, s policy.Settings, p Pairing) (string, error) {
	if p.OtherHome != "" && (p.Dir != "" || p.ShowKey) {
		return "", errors.New("--other-home goes with no other flag")
	}
	isUnspecified := p.OtherHome == "" && p.Dir == "" && !p.ShowKey
	if host := clients.ThisMachine().DesktopHost(); host.Distro != "" && isUnspecified {
		p.OtherHome = filepath.Join(host.Home, ".drawbridge")
	}
	if p.OtherHome != "" && policy.RealPath(p.OtherHome) != policy.RealPath(s.Home) {
		return pairHomes(ctx, s, p.OtherHome)
	}
	if p.Dir == "" {
		return pairByKey(ctx, s, p)
	}
	s.RelayDir = p.Dir
	message, err := pairByKey(ctx, s, p)
	if err != nil {
		return "", err
	}
	return message, saveSettings(map[string]any{"relayDir": p.Dir})
}

// pairByKey pairs through a key that the person carries: the side that makes the mailbox prints it, and the side that
// finds a mailbox which it cannot open asks for it.
func pairByKey(ctx context.Context, s policy.Settings, p Pairing) (string, error) {
	existed := mailbox.Exists(s)
	_, err := mailbox.Open(ctx, s)
	switch {
	case err != nil && existed && !p.ShowKey:
		key, err := p.ReadKey()
		if err != nil {
			return "", err
		}
		return "Paired through " + mailbox.Dir(s) + ". " + afterPairing, mailbox.Join(s, key)
	case err != nil:
		return "", err
	case p.ShowKey:
		return mailbox.Share(ctx, s)
	case p.Dir != "":
		key, err := mailbox.Share(ctx, s)
		return fmt.Sprintf("On the other side, run `drawbridge relay pair --dir` with its name for %s, "+
			"and give it this key:\n%s", p.Dir, key), err
	case mailbox.IsShared(s):
		return "This side is paired through " + mailbox.Dir(s) + ".", nil
	}
	return fmt.Sprintf("Desktop and Claude Code share this home, and so the mailbox %s. There is nothing to pair.",
		mailbox.Dir(s)), nil
}

var (
	// namesMailbox matches a config file that sets RELAY_DIR.
	namesMailbox = lazy.Regexp(`(?im)^\s*relay.?dir\s*:`)
	// globText makes a path into a glob that matches it.
	globText = strings.NewReplacer("[", "?", "]", "?", "{", "?", "}", "?")
)

// pairHomes has this side use the mailbox and the key in another home, and hides that home from this side's tools.
func pairHomes(ctx context.Context, s policy.Settings, otherHome string) (string, error) {
	other := policy.Settings{Home: otherHome}
	if config, _ := os.ReadFile(other.ConfigFile()); namesMailbox().Match(config) {
		return "", fmt.Errorf("%s names a mailbox of its own; run `drawbridge relay pair --show-key` on that side, "+
			"and `drawbridge relay pair --dir FOLDER` on this one", other.ConfigFile())
	}
	if _, err := os.Stat(filepath.Dir(otherHome)); err != nil {
		return "", fmt.Errorf("the other side's home cannot be reached: %w", err)
	}
	recorded, _, err := policy.UpdatedConfig(nil)
	if err != nil {
		return "", err
	}
	key, err := mailbox.Share(ctx, other)
	if err != nil {
		return "", err
	}
	s.RelayDir = mailbox.Dir(other)
	if err := mailbox.Join(s, key); err != nil {
		return "", err
	}
	denied := recorded.DeniedPaths
	if glob := globText.Replace(filepath.ToSlash(otherHome)); !slices.Contains(denied, glob) {
		denied = append(denied, glob)
	}
	err = saveSettings(map[string]any{"relayDir": s.RelayDir, "deniedPaths": denied})
	return "Paired through " + s.RelayDir + ". " + afterPairing, err
}

// saveSettings writes some settings, by key, into this side's config file.
func saveSettings(changes map[string]any) error {
	_, config, err := policy.UpdatedConfig(changes)
	if err != nil {
		return err
	}
	return config.Save()
}
