package policy

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestOnMacOSARefusedFolderNamesTheProgramToAllow(t *testing.T) {
	const refused = `open "/Users/a/Documents/b": operation not permitted`
	testkit.Contains(t, WithPrivacyAdvice("darwin", refused), refused, RealPath(self()), "Privacy & Security")
	testkit.Equal(t, WithPrivacyAdvice("linux", refused), refused)
	testkit.Omits(t, WithPrivacyAdvice("darwin", `open "/Users/a/code": operation not permitted`), "Privacy")
}

func TestOtherSystemsPlacesAreGuardedEverywhere(t *testing.T) {
	w := newWorld(t)
	p := writable(t, w.Home)
	for _, path := range []string{
		"OneDrive - Company/Dokumente/WindowsPowerShell/profile.ps1", "OneDrive/Documents/PowerShell/profile.ps1",
		"code/.codex/config.toml", "code/.gemini/settings.json", "code/.devin/mcp_config.json",
	} {
		refused(t, p, path, Write, "never writable")
	}
	for _, path := range []string{"AppData/Local/Claude/Logs/main.log", "Library/Logs/Claude/a", ".config/devin/a"} {
		refused(t, p, path, Read, "denied")
	}
}
