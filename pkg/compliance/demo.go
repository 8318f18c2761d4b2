package compliance

import (
	"crypto/rand"
	"embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// demo holds the fixture's fixed files. Their names end in .txt here, so that no scanner takes them for this project's.
//
//go:embed demo
var demo embed.FS

// A Fixture is a folder in which each scanner finds something.
type Fixture struct {
	Folder string   `json:"outputDir"`
	Files  []string `json:"files"`
}

// MakeFixture writes a small repository with fake secrets and other faults, into a folder that is new or empty.
func (s *Service) MakeFixture(path string) (Fixture, error) {
	place, err := s.policy.Resolve(path, policy.Read)
	if err != nil {
		return Fixture{}, err
	}
	if place.Path != place.Root {
		if err := s.policy.CheckWrite(place.Path, true); err != nil {
			return Fixture{}, err
		}
	}
	if err := checkNewOrEmpty(place.Path); err != nil {
		return Fixture{}, err
	}
	written := fixtureFiles()
	for name := range written {
		if err := s.policy.CheckWrite(filepath.Join(place.Path, name), false); err != nil {
			return Fixture{}, err
		}
	}
	fixture := Fixture{Folder: place.Path, Files: written.names()}
	if rel, _ := filepath.Rel(place.Root, place.Path); rel != "." {
		written = written.under(filepath.ToSlash(rel))
	}
	return fixture, writeBelow(place.Root, written)
}

// checkNewOrEmpty returns an error unless the folder is missing or empty.
func checkNewOrEmpty(folder string) error {
	dir, err := nofollow.OpenDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if entries, err := dir.List(); err != nil || len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new or an empty folder", folder)
	}
	return nil
}

// fixtureFiles returns the fixed files of the fixture, and two with secrets that are made up on the spot.
func fixtureFiles() files {
	const env = "# TEST ONLY: random, and valid nowhere\nAWS_ACCESS_KEY_ID=AKIA%s\nGITHUB_TOKEN=ghp_%s\n"
	token := distinctCharacters(18) + strings.ToLower(distinctCharacters(18))
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte(strings.Repeat(rand.Text(), 4))})
	all := files{
		"config.env": fmt.Appendf(nil, env, distinctCharacters(16), token),
		"deploy.pem": append([]byte("TEST ONLY: random bytes, and no key\n"), key...),
	}
	entries, _ := demo.ReadDir("demo") // Reading embedded files cannot fail.
	for _, entry := range entries {
		all[strings.TrimSuffix(entry.Name(), ".txt")], _ = demo.ReadFile("demo/" + entry.Name())
	}
	return all
}

// distinctCharacters returns n random characters, at most 32. None repeats, so that gitleaks never drops a fake key for
// its low entropy.
func distinctCharacters(n int) string {
	characters := []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")
	mathrand.Shuffle(len(characters), func(i, j int) { characters[i], characters[j] = characters[j], characters[i] })
	return string(characters[:n])
}
