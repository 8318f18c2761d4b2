package compliance

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

const (
	packetName   = "audit_packet"
	zipName      = "audit_packet.zip"
	manifestFile = "manifest.json"
	findingsFile = "findings.json"
	entriesFile  = "audit_entries.jsonl"
)

// A heading starts each JSON file of a packet.
type heading struct {
	Version  int    `json:"v"`
	RunID    string `json:"runId"`
	Complete bool   `json:"complete"`
	Notice   string `json:"notice"`
}

// A packetManifest is a packet's manifest.json.
type packetManifest struct {
	heading
	Manifest
	IncludesEvidence bool              `json:"includesEvidence"`
	Scanners         []scanners.Status `json:"scanners"`
	// Files holds the SHA-256 of every other file of the packet.
	Files map[string]string `json:"files"`
}

// The other JSON files of a packet.
type (
	packetFindings struct {
		heading
		Changes  Changes            `json:"changes"`
		Findings []scanners.Finding `json:"findings"`
	}
	packetCoverage struct {
		heading
		controls.Coverage
	}
	packetROI struct {
		heading
		ROI
	}
)

// buildPacket returns a run and the files of its packet. They depend on nothing but the run, so they are the same each
// time.
func (r *Repo) buildPacket(ctx context.Context, runID string, withEvidence bool) (*Run, files, error) {
	run, stored, err := r.runWithFiles(ctx, runID)
	if err != nil {
		return nil, nil, err
	}
	entries, err := r.scanEntries(run)
	if err != nil {
		return nil, nil, err
	}
	head := heading{Version: formatVersion, RunID: run.ID, Complete: run.Complete, Notice: run.Notice}
	index := run.index()
	packet := files{
		entriesFile:      entries,
		"index.md":       index,
		"index.html":     run.printable(index),
		"findings.sarif": run.sarif(),
		findingsFile:     encode(packetFindings{heading: head, Changes: run.Changes, Findings: run.Findings}),
		"coverage.json":  encode(packetCoverage{heading: head, Coverage: run.Coverage}),
		"roi.json":       encode(packetROI{heading: head, ROI: run.ROI}),
	}
	for name, data := range stored {
		if name == sbomFile || (withEvidence && strings.HasPrefix(name, "evidence/")) {
			packet[name] = data
		}
	}
	packet[manifestFile] = encode(packetManifest{
		heading:          head,
		Manifest:         run.Manifest,
		IncludesEvidence: withEvidence,
		Scanners:         run.Statuses,
		Files:            packet.sums(),
	})
	return run, packet, nil
}

// scanEntries returns the two lines of the audit chain that record the start and the end of a run.
func (r *Repo) scanEntries(run *Run) ([]byte, error) {
	begun, err := r.lastRunEvent(run.ID, stepBegun)
	if begun == nil {
		return nil, errors.Join(err, errors.New("the start of this run is not on the audit chain; scan again"))
	}
	var lines []byte
	for _, e := range []*event{begun, run.endEvent} {
		line, err := e.entry.Line()
		if err != nil {
			return nil, err
		}
		lines = append(lines, line...)
	}
	return lines, nil
}

// A Packet describes a folder that was written for an auditor.
type Packet struct {
	RunID     string   `json:"runId"`
	Complete  bool     `json:"complete"`
	Folder    string   `json:"packetPath"`
	Index     string   `json:"indexPath"`
	Printable string   `json:"printablePath"`
	Files     []string `json:"files"`
}

// WritePacket writes a run's packet as a folder, in place of any earlier one. An empty runID means the latest run.
func (r *Repo) WritePacket(ctx context.Context, runID string) (Packet, error) {
	run, packet, err := r.buildPacket(ctx, runID, true)
	if err != nil {
		return Packet{}, err
	}
	output, err := r.publish(stepPacket, event{RunID: run.ID}, packet.under(runFolder(run.ID)+"/"+packetName))
	folder := filepath.Join(output, "runs", run.ID, packetName)
	return Packet{
		RunID:     run.ID,
		Complete:  run.Complete,
		Folder:    folder,
		Index:     filepath.Join(folder, "index.md"),
		Printable: filepath.Join(folder, "index.html"),
		Files:     packet.names(),
	}, err
}

// An Export describes a packet that was written as a ZIP.
type Export struct {
	RunID            string `json:"runId"`
	Complete         bool   `json:"complete"`
	Path             string `json:"zipPath"`
	Bytes            int    `json:"bytes"`
	SHA256           string `json:"sha256"`
	IncludesEvidence bool   `json:"includesEvidence"`
}

// Export writes a run's packet as a ZIP. An empty runID means the latest run. The ZIP is made from the run itself, and
// not from the packet's folder, which anyone could have added to.
func (r *Repo) Export(ctx context.Context, runID string, withEvidence bool) (Export, error) {
	run, packet, err := r.buildPacket(ctx, runID, withEvidence)
	if err != nil {
		return Export{}, err
	}
	data, err := zipPacket(packet, run.Ended.UTC())
	if err != nil {
		return Export{}, err
	}
	name := "exports/" + run.ID + "/" + zipName
	if !withEvidence {
		name = "exports/" + run.ID + "/without-evidence/" + zipName
	}
	output, err := r.publish(stepExported, event{RunID: run.ID}, files{name: data})
	return Export{
		RunID:            run.ID,
		Complete:         run.Complete,
		Path:             filepath.Join(output, filepath.FromSlash(name)),
		Bytes:            len(data),
		SHA256:           sum(data),
		IncludesEvidence: withEvidence,
	}, err
}

// zipPacket returns a packet's files as a ZIP. The same files and time always give the same bytes.
func zipPacket(packet files, modified time.Time) ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range packet.names() {
		header := &zip.FileHeader{Name: packetName + "/" + name, Method: zip.Deflate, Modified: modified}
		header.SetMode(0o644)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(packet[name]); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// ReadExport returns the ZIP that was last made of a run, checked against the audit chain.
func (r *Repo) ReadExport(runID string) ([]byte, error) {
	exported, err := r.lastRunEvent(runID, stepExported)
	if exported == nil {
		return nil, errors.Join(err, errors.New("no packet has been made of this run"))
	}
	return r.read(exported, slices.Collect(maps.Keys(exported.Files))[0])
}
