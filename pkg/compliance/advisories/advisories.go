// Package advisories keeps OSV's databases of known flaws on this machine, and matches packages against them. Start
// with a Store.
//
// osv-scalibr's own matcher decodes every advisory for each scan. Here that is done once, when a database arrives.
package advisories

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// Ecosystems are those whose lockfiles can be read, as OSV names them.
var Ecosystems = []string{
	"ConanCenter", "CRAN", "crates.io", "Go", "Hackage", "Hex", "Julia", "Maven", "npm", "NuGet", "Packagist", "Pub",
	"PyPI", "RubyGems", "SwiftURL",
}

const formatVersion = 1

// A Store is a folder with a file for each ecosystem. The file's first line is a Database. Each further one has a
// package's key, a tab, and an advisory on that package.
type Store struct {
	Folder string
	// Mirror is the address below which each ecosystem has its all.zip.
	Mirror string
}

// A Database describes the advisories for one ecosystem.
type Database struct {
	Version   int       `json:"v"`
	Ecosystem string    `json:"ecosystem"`
	Fetched   time.Time `json:"fetched"`
	// SHA256 is that of the ZIP from which it was made.
	SHA256     string `json:"sha256"`
	Advisories int    `json:"advisories"`
}

// Age returns how long ago the database was fetched. For the zero Database that is centuries.
func (d Database) Age() time.Duration { return time.Since(d.Fetched) }

func (s Store) pathOf(ecosystem string) string { return filepath.Join(s.Folder, ecosystem+".txt") }

// Describe returns an ecosystem's Database, or the zero one if there is none that can be used.
func (s Store) Describe(ecosystem string) Database {
	described, _, _ := s.read(ecosystem, nil)
	return described
}

// read returns an ecosystem's Database, and its advisories on the packages with some keys.
func (s Store) read(ecosystem string, keys map[string]bool) (Database, map[string][]advisory, error) {
	const bufferSize, maxLine = 1 << 20, 64 << 20
	file, err := os.Open(s.pathOf(ecosystem))
	if err != nil {
		return Database{}, nil, err
	}
	defer file.Close()
	errDamaged := fmt.Errorf("%s is damaged", file.Name())
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, bufferSize), maxLine)
	var described Database
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &described) != nil || described.Version != formatVersion {
		return Database{}, nil, errDamaged
	}
	if keys == nil {
		return described, nil, nil
	}
	found, count := map[string][]advisory{}, 0
	for ; lines.Scan(); count++ {
		if key, record, _ := bytes.Cut(lines.Bytes(), []byte("\t")); keys[string(key)] {
			var a advisory
			if json.Unmarshal(record, &a) != nil {
				return Database{}, nil, errDamaged
			}
			found[string(key)] = append(found[string(key)], a)
		}
	}
	if count != described.Advisories { // A file that is cut short would pass for a clean result.
		return Database{}, nil, errors.Join(errDamaged, lines.Err())
	}
	return described, found, nil
}

var pythonSeparators = lazy.Regexp(`[-_.]+`)

// Key returns the form of a package's name that is the same for all its spellings.
func Key(ecosystem, name string) string {
	switch ecosystem {
	case "PyPI":
		return strings.ToLower(pythonSeparators().ReplaceAllString(name, "-"))
	case "NuGet", "Packagist":
		return strings.ToLower(name)
	}
	return name
}
