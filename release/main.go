// Release does the parts of release/build that goreleaser cannot.
//
// `release config` prints goreleaser's config. `release DIST` makes a .mcpb bundle of each bridge from what goreleaser
// has built in that folder, and adds the bundles to its checksums.
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// platforms returns the build that a bundle holds for each system. A manifest cannot choose by processor.
var platforms = map[string]string{"darwin": "all", "linux": "amd64", "windows": "amd64"}

// An artifact is a file that goreleaser has built, as its artifacts.json describes it.
type artifact struct{ Path, Goos, Goarch, Type string }

func (a artifact) program() string { return strings.TrimSuffix(filepath.Base(a.Path), ".exe") }

// A release is one run of goreleaser. The exported fields come from its metadata.json.
type release struct {
	Version   string
	Date      time.Time
	artifacts []artifact
}

func main() {
	var err error
	switch {
	case len(os.Args) != 2:
		err = errors.New("usage: release config, or release DIST")
	case os.Args[1] == "config":
		err = writeGoreleaserConfig(os.Stdout)
	default:
		err = bundleAll(os.Args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// bundleAll writes a bundle for each bridge that has been built.
func bundleAll(dist string) error {
	var r release
	sums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	if err := errors.Join(err, readJSON(filepath.Join(dist, "metadata.json"), &r),
		readJSON(filepath.Join(dist, "artifacts.json"), &r.artifacts)); err != nil {
		return err
	}
	for _, bridge := range catalog.Names() {
		if !slices.ContainsFunc(r.artifacts, func(a artifact) bool { return a.program() == bridge+"-bridge" }) {
			continue
		}
		name := fmt.Sprintf("%s-bridge_%s.mcpb", bridge, r.Version)
		data, err := r.bundle(bridge)
		if err == nil {
			err = os.WriteFile(filepath.Join(dist, name), data, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join(dist, "checksums.txt"), sums, 0o644)
}

// A bundleFile is one file in a bundle.
type bundleFile struct {
	name    string
	mode    os.FileMode
	content []byte
}

// bundle returns the ZIP archive of one bridge.
func (r release) bundle(bridge string) ([]byte, error) {
	files, err := r.filesOf(bridge)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.name, Method: zip.Deflate, Modified: r.Date}
		header.SetMode(file.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(file.content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return data.Bytes(), err
}

// filesOf returns a bundle's manifest, the licence, and for each system the bridge, its helper, the command line and
// the exporter.
func (r release) filesOf(bridge string) ([]bundleFile, error) {
	described, err := manifest(bridge, r.Version)
	if err != nil {
		return nil, err
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	files := []bundleFile{
		{name: "manifest.json", mode: 0o644, content: described},
		{name: "LICENSE", mode: 0o644, content: licence},
	}
	programs := []string{bridge + catalog.Suffix, catalog.CommandLine, catalog.Exporter}
	if helper := catalog.Named(bridge).Helper; helper != "" {
		programs = append(programs, helper)
	}
	for _, system := range slices.Sorted(maps.Keys(platforms)) {
		for _, program := range programs {
			i := slices.IndexFunc(r.artifacts, func(a artifact) bool {
				return a.program() == program && a.Goos == system && a.Goarch == platforms[system]
			})
			if i < 0 {
				return nil, fmt.Errorf("%s was not built for %s", program, system)
			}
			path := r.artifacts[i].Path
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, bundleFile{name: system + "/" + filepath.Base(path), mode: 0o755, content: content})
		}
	}
	return files, nil
}
