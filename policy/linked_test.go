package policy

import (
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestARuleCoversWhatItsLinksLeadTo(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := newWorld(t)
	keyFile, script, hook := w.Write("dotfiles/key", ""), w.Write("tools/run", ""), w.Write("p/hook", "")
	envFile := w.Write("p/values", "")
	keyLink := filepath.Join(w.Home, ".ssh", "id")
	w.Link(keyLink, keyFile)
	w.Link(filepath.Join(w.Home, ".local", "bin", "run"), script)
	w.Link("p/.git/hooks/pre-commit", hook)
	w.Link("p/.env", envFile)
	p := writable(t, w.Dir, "--denied-paths=.env")

	refused(t, p, keyFile, Read, "denied", keyLink)
	refused(t, p, envFile, Read, "denied", ".env")
	refused(t, p, script, Write, "never writable", rulePath)
	refused(t, p, hook, Write, "never writable", ruleHooks)
	testkit.Equal(t, p.HidesIn(filepath.Dir(keyFile))("key"), true)
	testkit.Equal(t, p.HidesIn(filepath.Dir(keyFile))("other"), false)

	denied, protected := p.LinkedPlaces(true)
	testkit.Equal(t, denied[0], Linked{Path: keyFile, Rule: "~/.ssh", Link: keyLink})
	testkit.Equal(t, protected[0].Path, script)
	denied, protected = p.LinkedFrom([]string{w.Path("p/.env")}, []string{w.Path("p")})
	testkit.Equal(t, denied[0].Path, envFile)
	testkit.Equal(t, protected[0].Path, hook)
}

func TestProtectionIn(t *testing.T) {
	w := newWorld(t)
	p := writable(t, w.Dir, w.Home)
	for path, want := range map[string]Protection{
		w.Path("main.go"):                Unprotected,
		w.Path(".gitignore"):             Unprotected,
		w.Path(".mcp.json"):              ByProject,
		w.Path(".git/config"):            ByProject,
		filepath.Join(w.Home, ".bashrc"): ByPlace,
	} {
		if got := p.ProtectionIn(filepath.Dir(path))(filepath.Base(path), false); got != want {
			t.Errorf("%s has protection %d, want %d", path, got, want)
		}
	}
}
