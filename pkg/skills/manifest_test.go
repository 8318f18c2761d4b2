package skills

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
)

const testCode = "export default () => 1"

// manifestWith parses a manifest that has a name and these members.
func manifestWith(t *testing.T, members string) *Manifest {
	t.Helper()
	m, err := parseManifest([]byte(`{"name": "a", `+members+`}`), Files{"skill.ts": []byte(testCode)})
	testkit.Check(t, err)
	return m
}

func TestABrokenManifestIsExplained(t *testing.T) {
	for manifest, want := range map[string]string{
		`[]`:                                    "must be a JSON object with a name",
		`{"name": " "}`:                         "must be a JSON object with a name",
		`{"name": 1}`:                           "has the wrong type",
		"{\n\"name\": \"a\",\n}":                "not valid JSON, on line 3",
		`{"name": "a", "integrity_hash": "00"}`: "skill.ts has changed",
		`{"name": "a", "resource_limits": {"timeout_seconds": -1}}`: "is negative",
	} {
		_, err := parseManifest([]byte(manifest), Files{"skill.ts": nil})
		testkit.Fails(t, err, want)
	}
	_, err := parseManifest([]byte(`{"name": "a"}`), Files{})
	testkit.Fails(t, err, "neither skill.ts nor skill.js")
}

func TestTheSpellingsOfAnIntegrityHash(t *testing.T) {
	hash := hashOf([]byte(testCode))
	for _, written := range []string{hash, "sha256:" + hash, " SHA256-" + strings.ToUpper(hash)} {
		testkit.Equal(t, manifestWith(t, `"integrity_hash": "`+written+`"`).statedHash(), hash)
	}
}

func TestAManifestOnlyLowersItsLimits(t *testing.T) {
	level := engine.Limits{Memory: 64 << 20, Timeout: time.Minute}
	for limits, want := range map[string]engine.Limits{
		`{}`: level,
		`{"max_memory_mb": 1e30, "timeout_seconds": 1e30}`: level,
		`{"max_memory_mb": 8, "timeout_seconds": 0.5}`:     {Memory: 8 << 20, Timeout: time.Second / 2},
		`{"max_memory_mb": 0.1}`:                           {Memory: 2 << 20, Timeout: time.Minute},
	} {
		testkit.Equal(t, manifestWith(t, `"resource_limits": `+limits).within(level), want)
	}
	for count, want := range map[string]int{"null": defaultRequests, "0": 0, "-1": 0, "3": 3, "1e9": maxRequests} {
		testkit.Equal(t, manifestWith(t, `"resource_limits": {"max_network_requests": `+count+`}`).requests(), want)
	}
}

func TestTheSpellingsOfThePermissionToRead(t *testing.T) {
	for permissions, want := range map[string][]string{
		`"read"`:                          {"**"},
		`["fs:read:docs", "READ_FILES"]`:  {"docs", "**"},
		`{"files": {"read": ["a", "b"]}}`: {"a", "b"},
		`{"read": true}`:                  {"**"},
		`{"read": false}`:                 nil,
		`["write", "thread"]`:             nil,
	} {
		testkit.Equal(t, manifestWith(t, `"required_permissions": `+permissions).reads(), want)
	}
}

func TestWhatAllowedDomainsAllow(t *testing.T) {
	h := host{manifest: manifestWith(t, `"resource_limits": {"allowed_domains": ["A.test", "*.b.test", "c.test:443"]}`)}
	for address, want := range map[string]bool{
		"http://a.test.:81": true, "http://x.a.test": false,
		"http://x.b.test": true, "http://b.test": false, "http://xb.test": false,
		"https://c.test": true, "http://c.test": false,
	} {
		parsed, err := url.Parse(address)
		testkit.Check(t, err)
		if got := h.allows(parsed); got != want {
			t.Errorf("allows(%s) = %v, want %v", address, got, want)
		}
	}
}
