package policy

import (
	"os"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// settled returns the policy in force once the config file has stayed as it is for long enough. It does not wait.
func settled(f *Follower) Loaded {
	f.check()
	if f.unsettled != nil {
		f.unsettled.since = f.unsettled.since.Add(-settleTime)
	}
	return f.Current()
}

func TestAChangeCountsOnlyOnceItHasSettled(t *testing.T) {
	w := newWorld(t)
	f := Follow(Source{Bridge: "shell"})
	writeConfig(w, "network: true\n")
	seen, _ := f.check()
	testkit.Equal(t, seen.Network, false)
	testkit.Equal(t, settled(f).Network, true)
}

func TestWhatAFollowerMakesOfAChange(t *testing.T) {
	const denying = "network: true\ndeniedPaths: [.env]\n"
	for name, c := range map[string]struct {
		before, after, problem string
		network, isSame        bool
	}{
		"a comment":                 {before: denying, after: denying + "# note\n", network: true, isSame: true},
		"a narrower file":           {before: denying, after: "deniedPaths: [.env]\n"},
		"another bridge's section":  {before: "{}", after: "bridges: {skills: {network: true}}", isSame: true},
		"this bridge's section":     {before: "{}", after: "bridges: {shell: {network: true}}", network: true},
		"a wrong file":              {before: denying, after: "network: maybe\n", problem: "NETWORK"},
		"emptying that would widen": {before: denying, after: "\n", problem: "gone or empty"},
		"emptying that narrows":     {before: "network: true\n", after: "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			writeConfig(w, c.before)
			f := Follow(Source{Bridge: "shell"})
			first := f.Current()
			writeConfig(w, c.after)
			next := settled(f)
			testkit.Equal(t, next.Network, c.network)
			testkit.Equal(t, next.Policy == first.Policy, c.isSame)
			if c.problem == "" {
				testkit.Check(t, next.Err)
				return
			}
			testkit.Fails(t, next.Err, c.problem)
			writeConfig(w, c.before)
			if settled(f) != first {
				t.Error("the first policy is not back in force after the file was mended")
			}
		})
	}
}

func TestTheConfigCanBeRemovedWhileItIsRead(t *testing.T) {
	path := testkit.NewWorld(t).Write("config.yaml", "readOnly: true\n")
	file, err := openConfig(path)
	testkit.Check(t, err)
	defer file.Close()
	testkit.Check(t, os.Remove(path))
}
