package skills

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/skillfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A code skill's requests, if its manifest names domains and no count, and the most that it can name.
const defaultRequests, maxRequests = 10, 100

// A Manifest is a skill-manifest.json. Its trust_level is read by people only.
type Manifest struct {
	Name          string
	Description   string
	Version       any
	Author        any
	Triggers      List
	Capabilities  List
	Permissions   List   `json:"required_permissions"`
	IntegrityHash string `json:"integrity_hash"`
	Limits        struct {
		MemoryMB float64  `json:"max_memory_mb"`
		Seconds  float64  `json:"timeout_seconds"`
		Requests *float64 `json:"max_network_requests"`
		Domains  List     `json:"allowed_domains"`
	} `json:"resource_limits"`

	// entry is the code file.
	entry string
}

// A List is a list of strings, into which any JSON value is flattened, since manifests nest them in many ways.
type List []string

// UnmarshalJSON accepts any JSON value, and flattens it.
func (l *List) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	*l = skillfile.Texts(value)
	return err
}

// parseManifest parses and checks a manifest, and finds its code among the files. If only the integrity_hash is wrong,
// it returns the manifest with the error, so that Sign can mend it.
func parseManifest(data []byte, files Files) (*Manifest, error) {
	var m Manifest
	content, _, err := textfile.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(content), &m)
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && wrong.Field != "" {
		return nil, fmt.Errorf("in %s, %s has the wrong type", manifestFile, wrong.Field)
	}
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		line := 1 + strings.Count(content[:syntax.Offset], "\n")
		return nil, fmt.Errorf("%s is not valid JSON, on line %d", manifestFile, line)
	}
	for _, name := range []string{"skill.js", "skill.ts"} {
		if _, exists := files[name]; exists {
			m.entry = name
		}
	}
	stated := m.statedHash()
	switch {
	case err != nil, strings.TrimSpace(m.Name) == "":
		return nil, fmt.Errorf("%s must be a JSON object with a name", manifestFile)
	case m.entry == "":
		return nil, errors.New("it has neither skill.ts nor skill.js")
	case m.Limits.MemoryMB < 0, m.Limits.Seconds < 0:
		return nil, errors.New("a limit in resource_limits is negative")
	case stated != "" && stated != hashOf(files[m.entry]):
		return &m, fmt.Errorf("%s has changed: its SHA-256 is not the manifest's integrity_hash", m.entry)
	}
	return &m, nil
}

// hashOf returns the SHA-256 of data in hexadecimal.
func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// statedHash returns integrity_hash in lower case, without a prefix such as "sha256:".
func (m *Manifest) statedHash() string {
	return strings.TrimLeft(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(m.IntegrityHash)), "sha256"), ":-")
}

// within lowers a level's limits to the manifest's.
func (m *Manifest) within(level engine.Limits) engine.Limits {
	const minMemory = 2 << 20 // the engine does not hold to less
	if m.Limits.MemoryMB > 0 {
		level.Memory = max(int64(min(m.Limits.MemoryMB*(1<<20), float64(level.Memory))), minMemory)
	}
	if m.Limits.Seconds > 0 {
		level.Timeout = time.Duration(min(m.Limits.Seconds*float64(time.Second), float64(level.Timeout)))
	}
	return level
}

// requests returns how many network requests one run may make.
func (m *Manifest) requests() int {
	if m.Limits.Requests == nil {
		return defaultRequests
	}
	return int(min(max(*m.Limits.Requests, 0), maxRequests))
}

// readPermission matches the spellings of the permission to read. Its group is the glob, if there is one.
var readPermission = lazy.Regexp(`(?i)^(?:(?:fs|files?|file_?system)[:._-])?read(?:[_-]files?)?(?::(.+))?$`)

// reads returns the paths and globs that the skill may read. "**" is all that the policy allows.
func (m *Manifest) reads() (globs []string) {
	for _, permission := range m.Permissions {
		if found := readPermission().FindStringSubmatch(strings.TrimSpace(permission)); found != nil {
			globs = append(globs, cmp.Or(found[1], "**"))
		}
	}
	return globs
}
