package programs

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestNameOf(t *testing.T) {
	for typed, want := range map[string]string{
		"shell":         "shell-bridge",
		"Filesystem":    "filesystem-bridge",
		"memory-bridge": "memory-bridge",
	} {
		got, err := NameOf(typed)
		testkit.Check(t, err)
		testkit.Equal(t, got, want)
	}
	_, err := NameOf("shel")
	testkit.Fails(t, err, `there is no bridge "shel"; did you mean "shell"?`)
}

func TestWithNoProgramsNothingIsFound(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := FindBridges([]string{"ALL"})
	testkit.Fails(t, err, "no bridge is beside this program")
	_, err = FindBridges([]string{"shell"})
	testkit.Fails(t, err, "shell-bridge is not in")
	testkit.Equal(t, AvailableBridges(), nil)
}
