package compliance

import (
	"crypto/rand"
	"embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// The files end in .txt here, so that no scanner takes them for this project's own.
//
//go:embed demo
var demo embed.FS

// A Fixture is a folder in which each scanner finds something.
type Fixture struct {
	Folder string   `json:"outputDir"`
	Files  []string `json:"files"`
}

// MakeFixture writes only into a folder that is new or empty.
func (s *Service) MakeFixture(path string) (Fixture, error) {
	place, err := s.policy.Resolve(path, policy.Read)
	if err == nil && place.Path != place.Root {
		err = s.policy.CheckWrite(place.Path, true)
	}
	if err != nil {
		return Fixture{}, err
	}
	if dir, err := nofollow.OpenDir(place.Path); err == nil {
		defer dir.Close()
		if entries, err := dir.List(); err != nil || len(entries) > 0 {
			return Fixture{}, fmt.Errorf("%s is not empty; name a new or an empty folder", place.Path)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Fixture{}, err
	}
	written := files{
		"config.env": fmt.Appendf(
			nil,
			"# TEST ONLY: random, and valid nowhere\nAWS_ACCESS_KEY_ID=AKIA%s\nGITHUB_TOKEN=ghp_%s\n",
			shuffled(16),
			shuffled(18)+strings.ToLower(shuffled(18)),
		),
		"deploy.pem": append(
			[]byte("TEST ONLY: random bytes, and no key\n"),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte(strings.Repeat(rand.Text(), 4))})...),
	}
	entries, _ := demo.ReadDir("demo")
	for _, entry := range entries {
		written[strings.TrimSuffix(entry.Name(), ".txt")], _ = demo.ReadFile("demo/" + entry.Name())
	}
	for name := range written {
		if err := s.policy.CheckWrite(filepath.Join(place.Path, name), false); err != nil {
			return Fixture{}, err
		}
	}
	fixture := Fixture{place.Path, slices.Sorted(maps.Keys(written))}
	if rel, _ := filepath.Rel(place.Root, place.Path); rel != "." {
		written = written.under(filepath.ToSlash(rel))
	}
	return fixture, writeBelow(place.Root, written)
}

// shuffled repeats no character, so that gitleaks never drops a key for its low entropy.
func shuffled(n int) string {
	characters := []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")
	mathrand.Shuffle(len(characters), func(i, j int) { characters[i], characters[j] = characters[j], characters[i] })
	return string(characters[:n])
}
