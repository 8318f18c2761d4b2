package policy

import (
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// declareTimeout declares one of the catalog's settings until the test ends.
func declareTimeout(t *testing.T) Setting[time.Duration] {
	t.Helper()
	t.Cleanup(func() { delete(declared, "verifiedSkillTimeout") })
	return Declare("verifiedSkillTimeout", ParseDuration)
}

func TestADeclaredSettingComesFromEachSource(t *testing.T) {
	w := newWorld(t)
	timeout := declareTimeout(t)
	testkit.Equal(t, timeout.In(Settings{}), 30*time.Second)
	testkit.Equal(t, timeout.In(load(t)), 30*time.Second)
	writeConfig(w, "verifiedSkillTimeout: 1s\n")
	testkit.Equal(t, timeout.In(load(t)), time.Second)
	t.Setenv("VERIFIED_SKILL_TIMEOUT", "2s")
	testkit.Equal(t, timeout.In(load(t)), 2*time.Second)
	testkit.Equal(t, timeout.In(load(t, "--verified-skill-timeout=3s")), 3*time.Second)
}

func TestOnlyAProgramThatDeclaresASettingChecksIt(t *testing.T) {
	writeConfig(newWorld(t), "verifiedSkillTimeout: soon\n")
	_, err := Load("skills", nil)
	testkit.Check(t, err)
	declareTimeout(t)
	_, err = Load("skills", nil)
	testkit.Fails(t, err, "VERIFIED_SKILL_TIMEOUT", "not a time")
}

func TestSettingADeclaredValueLeavesCopiesAlone(t *testing.T) {
	newWorld(t)
	timeout := declareTimeout(t)
	original := load(t)
	changed := original
	timeout.Set(&changed, time.Hour)
	testkit.Equal(t, timeout.In(changed), time.Hour)
	testkit.Equal(t, timeout.In(original), 30*time.Second)
}
