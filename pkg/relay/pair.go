package relay

import (
	"context"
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

// Pairing says how the other side is reached. With nothing set, that is the Windows around WSL, or else this same home.
type Pairing struct {
	// OtherHome is its DRAWBRIDGE_HOME, if this side can write there.
	OtherHome string
	// Dir is a folder that both can write to, if not.
	Dir     string
	ShowKey bool
	ReadKey func() (string, error)
}

const afterPairing = "Restart the clients. Where Claude Code is, `drawbridge relay work` runs Desktop's jobs."

// Pair gives words for the person.
func Pair(ctx context.Context, s policy.Settings, p Pairing) (string, error) {
	if host := clients.ThisMachine().DesktopHost(); host.Distro != "" && p.OtherHome+p.Dir == "" && !p.ShowKey {
		p.OtherHome = filepath.Join(host.Home, ".drawbridge")
	}
	if p.OtherHome != "" && policy.RealPath(p.OtherHome) != policy.RealPath(s.Home) {
		return pairHomes(ctx, s, p.OtherHome)
	}
	changes := map[string]any{}
	if p.Dir != "" {
		s.RelayDir, changes["relayDir"] = p.Dir, p.Dir
	}
	isNew := !mailbox.Exists(s)
	_, err := mailbox.Open(ctx, s)
	words := fmt.Sprintf(
		"Desktop and Claude Code share this home, and so the mailbox %s. There is nothing to pair.",
		mailbox.Dir(s),
	)
	switch {
	case err != nil && !isNew && !p.ShowKey:
		var key string
		if key, err = p.ReadKey(); err == nil {
			err = mailbox.Join(s, key)
		}
		words = "Paired through " + mailbox.Dir(s) + ". " + afterPairing
	case err != nil:
	case p.ShowKey:
		words, err = mailbox.Share(ctx, s)
	case p.Dir != "":
		words, err = mailbox.Share(ctx, s)
		words = fmt.Sprintf(
			"On the other side, run `drawbridge relay pair --dir` with its name for %s, and give it this key:\n%s",
			p.Dir,
			words,
		)
	case mailbox.IsShared(s):
		words = "This side is paired through " + mailbox.Dir(s) + "."
	}
	if err != nil {
		return "", err
	}
	return words, record(changes)
}

var (
	namesMailbox = lazy.Regexp(`(?im)^\s*relay.?dir\s*:`)
	globText     = strings.NewReplacer("[", "?", "]", "?", "{", "?", "}", "?")
)

func pairHomes(ctx context.Context, s policy.Settings, otherHome string) (string, error) {
	other := policy.Settings{Home: otherHome}
	if config, _ := os.ReadFile(other.ConfigFile()); namesMailbox().Match(config) {
		return "", fmt.Errorf(
			"%s names a mailbox of its own; run `drawbridge relay pair --show-key` on that side, and `drawbridge relay pair --dir FOLDER` on this one",
			other.ConfigFile(),
		)
	} else if _, err := os.Stat(filepath.Dir(otherHome)); err != nil {
		return "", fmt.Errorf("the other side's home cannot be reached: %w", err)
	}
	recorded, _, err := policy.UpdatedConfig(nil)
	if err != nil {
		return "", err
	}
	key, err := mailbox.Share(ctx, other)
	if s.RelayDir = mailbox.Dir(other); err == nil {
		err = mailbox.Join(s, key)
	}
	if err != nil {
		return "", err
	}
	// This side's tools must not reach the other's key and policy.
	denied := recorded.DeniedPaths
	if glob := globText.Replace(filepath.ToSlash(otherHome)); !slices.Contains(denied, glob) {
		denied = append(denied, glob)
	}
	return "Paired through " + s.RelayDir + ". " + afterPairing, record(
		map[string]any{"relayDir": s.RelayDir, "deniedPaths": denied},
	)
}

func record(changes map[string]any) error {
	if len(changes) == 0 {
		return nil
	}
	_, config, err := policy.UpdatedConfig(changes)
	if err != nil {
		return err
	}
	return config.Save()
}
