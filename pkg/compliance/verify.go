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

// Verified describes an exported packet whose files agree with its manifest.
type Verified struct {
	RunID, SHA256 string
	// Files counts the files in the packet.
	Files int
	// Complete says that the scan was complete.
	Complete bool
	// OnChain says that this machine's audit chain records the export. Without that, the packet could be forged whole.
	OnChain bool
}

// Verify checks an exported packet against its own manifest and against this machine's audit chain. The path must come
// from the person, since the policy is not asked about it.
func (s *Service) Verify(path string) (Verified, error) {
	packet, zipSum, err := readZIP(path)
	if err != nil {
		return Verified{}, err
	}
	manifest, err := packet.checkManifest()
	if err != nil {
		return Verified{}, err
	}
	if err := packet.checkEntries(manifest.RunID); err != nil {
		return Verified{}, err
	}
	verified := Verified{RunID: manifest.RunID, SHA256: zipSum, Files: len(packet), Complete: manifest.Complete}
	verified.OnChain, err = s.isExportOnChain(manifest.RunID, zipSum)
	return verified, err
}

// isExportOnChain reports whether the audit chain records a ZIP of the run with this hash. It is an error if the chain
// knows the run but not the ZIP.
func (s *Service) isExportOnChain(runID, zipSum string) (bool, error) {
	isOfRun := func(e event) bool { return e.RunID == runID }
	events, err := s.events(runID, math.MaxInt, isOfRun, stepScanned, stepExported)
	for _, e := range events {
		if slices.Contains(slices.Collect(maps.Values(e.Files)), zipSum) {
			return true, err
		}
	}
	if err == nil && events != nil {
		err = errors.New("its run is on this machine's audit chain, but no export with its SHA-256 is")
	}
	return false, err
}

// readZIP returns the files of an exported packet, and the SHA-256 of the ZIP.
func readZIP(path string) (packet files, zipSum string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(file, maxFileSize))
	if err != nil {
		return nil, "", err
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, "", fmt.Errorf("it is not a ZIP of at most 1 GB: %w", err)
	}
	packet, err = unpack(archive)
	return packet, fmt.Sprintf("%x", hash.Sum(nil)), err
}

// unpack reads a packet's files into memory. It refuses a name that comes twice or lies outside the packet's folder.
func unpack(archive *zip.Reader) (files, error) {
	packet := files{}
	room := uint64(maxFileSize)
	for _, entry := range archive.File {
		if entry.FileInfo().IsDir() {
			continue
		}
		name, isInside := strings.CutPrefix(entry.Name, packetName+"/")
		if _, isRepeated := packet[name]; isRepeated || !isInside {
			return nil, fmt.Errorf("%q is in it twice, or is outside %s", entry.Name, packetName)
		}
		if entry.UncompressedSize64 > room {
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

// checkManifest returns a packet's manifest, and an error if any file is missing, changed or not listed there.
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

// checkEntries checks a packet's audit entries, and that its evidence has the hashes which were recorded when the scan
// ended.
func (f files) checkEntries(runID string) error {
	var last event
	for line := range bytes.Lines(f[entriesFile]) {
		var e event
		entry, err := audit.ParseLine(bytes.TrimSpace(line))
		if err != nil || json.Unmarshal(entry.Data, &e) != nil || e.RunID != runID {
			return fmt.Errorf("an entry in %s has been changed", entriesFile)
		}
		last = e
	}
	if last.Files == nil {
		return fmt.Errorf("%s lacks the end of the scan", entriesFile)
	}
	for name, data := range f {
		if (name == sbomFile || strings.HasPrefix(name, "evidence/")) &&
			sum(data) != last.Files[runFolder(runID)+"/"+name] {
			return fmt.Errorf("%q is not what the scan recorded", name)
		}
	}
	return nil
}
