package compliance

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Verified packet agrees with itself. Only if it is OnChain does this machine vouch for it.
type Verified struct {
	RunID, SHA256     string
	Files             int
	Complete, OnChain bool
}

// Verify checks the ZIP at a path that the person gave.
func (s *Service) Verify(path string) (v Verified, err error) {
	file, err := os.Open(path)
	if err != nil {
		return v, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(file, largestFile))
	if err != nil {
		return v, err
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return v, fmt.Errorf("it is not a ZIP of at most 1 GB: %w", err)
	}
	packet, err := unpack(archive)
	if err != nil {
		return v, err
	}
	manifest, err := packet.checkManifest()
	if err == nil {
		err = packet.checkEntries(manifest.RunID)
	}
	if err != nil {
		return v, err
	}
	v = Verified{
		RunID:    manifest.RunID,
		SHA256:   fmt.Sprintf("%x", hash.Sum(nil)),
		Files:    len(packet),
		Complete: manifest.Complete,
	}
	known, err := s.events(
		v.RunID,
		math.MaxInt,
		func(e event) bool { return e.RunID == v.RunID },
		stepScanned,
		stepExported,
	)
	v.OnChain = slices.ContainsFunc(
		known,
		func(e event) bool { return slices.Contains(slices.Collect(maps.Values(e.Files)), v.SHA256) },
	)
	if err == nil && known != nil && !v.OnChain {
		err = errors.New("its run is on this machine's audit chain, but no export with its SHA-256 is")
	}
	return v, err
}

func unpack(archive *zip.Reader) (files, error) {
	packet, room := files{}, uint64(largestFile)
	for _, entry := range archive.File {
		name, isInside := strings.CutPrefix(entry.Name, packetName+"/")
		if _, repeated := packet[name]; entry.FileInfo().IsDir() {
			continue
		} else if repeated || !isInside {
			return nil, fmt.Errorf("%q is in it twice, or is outside %s", entry.Name, packetName)
		} else if entry.UncompressedSize64 > room {
			return nil, errors.New("it unpacks to over 1 GB")
		}
		room -= entry.UncompressedSize64
		file, err := entry.Open()
		if err == nil {
			packet[name], err = io.ReadAll(file)
		}
		if err != nil {
			return nil, fmt.Errorf("%q is damaged: %w", name, err)
		}
	}
	return packet, nil
}

func (f files) checkManifest() (m packetManifest, err error) {
	if err := decode(f[manifestFile], &m); err != nil {
		return m, fmt.Errorf("%s is missing or cannot be read: %w", manifestFile, err)
	}
	sums := f.sums()
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		if sums[name] != m.Files[name] {
			return m, fmt.Errorf("%q is missing or has been changed", name)
		}
	}
	for name := range sums {
		if _, listed := m.Files[name]; !listed && name != manifestFile {
			return m, fmt.Errorf("%q has been added", name)
		}
	}
	return m, nil
}

// checkEntries holds the evidence to the hashes that were recorded when the scan ended.
func (f files) checkEntries(runID string) error {
	var last event
	for line := range bytes.Lines(f[entriesFile]) {
		entry, err := audit.ParseLine(bytes.TrimSpace(line))
		if last = (event{}); err != nil || json.Unmarshal(entry.Data, &last) != nil || last.RunID != runID {
			return fmt.Errorf("an entry in %s has been changed", entriesFile)
		}
	}
	if last.Files == nil {
		return fmt.Errorf("%s lacks the end of the scan", entriesFile)
	}
	for name, data := range f {
		if strings.HasPrefix(name, "evidence/") && sum(data) != last.Files[runFolder(runID)+"/"+name] {
			return fmt.Errorf("%q is not what the scan recorded", name)
		}
	}
	return nil
}
