// Release makes a .mcpb bundle of each bridge from what goreleaser has built, and adds them to its checksums. Start it with release/build.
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

// platforms gives the build that a bundle holds for each system. A manifest cannot choose by processor.
var platforms = map[string]string{"darwin": "all", "linux": "amd64", "windows": "amd64"}

type artifact struct{ Path, Goos, Goarch, Type string }

func (a artifact) program() string { return strings.TrimSuffix(filepath.Base(a.Path), ".exe") }

type release struct {
	Version   string
	Date      time.Time
	artifacts []artifact
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: release DIST")
	} else if err := bundleAll(os.Args[1]); err != nil {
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

func bundleAll(dist string) error {
	var r release
	sums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	if err := errors.Join(
		err,
		readJSON(filepath.Join(dist, "metadata.json"), &r),
		readJSON(filepath.Join(dist, "artifacts.json"), &r.artifacts),
	); err != nil {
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

func (r release) bundle(bridge string) ([]byte, error) {
	described, err := manifest(bridge, r.Version)
	licence, unread := os.ReadFile("LICENSE")
	if err := errors.Join(err, unread); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	add := func(name string, mode os.FileMode, content []byte) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: r.Date}
		header.SetMode(mode)
		file, failed := archive.CreateHeader(header)
		if err = errors.Join(err, failed); failed == nil {
			_, _ = file.Write(content) // to memory
		}
	}
	add("manifest.json", 0o644, described)
	add("LICENSE", 0o644, licence)
	for _, system := range slices.Sorted(maps.Keys(platforms)) {
		for _, program := range strings.Fields(bridge + "-bridge drawbridge " + catalog.Named(bridge).Helper) {
			i := slices.IndexFunc(r.artifacts, func(a artifact) bool {
				return a.program() == program && a.Goos == system && a.Goarch == platforms[system]
			})
			if i < 0 {
				return nil, fmt.Errorf("%s was not built for %s", program, system)
			}
			content, unread := os.ReadFile(r.artifacts[i].Path)
			err = errors.Join(err, unread)
			add(system+"/"+filepath.Base(r.artifacts[i].Path), 0o755, content)
		}
	}
	err = errors.Join(err, archive.Close())
	return data.Bytes(), err
}
