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

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

const (
	packetName, zipName       = "audit_packet", "audit_packet.zip"
	manifestFile, entriesFile = "manifest.json", "audit_entries.jsonl"
)

// A heading starts each JSON file of a packet.
type heading struct {
	Version  int    `json:"v"`
	RunID    string `json:"runId"`
	Complete bool   `json:"complete"`
	Notice   string `json:"notice"`
}

type packetManifest struct {
	heading
	Manifest
	IncludesEvidence bool              `json:"includesEvidence"`
	Scanners         []scanners.Status `json:"scanners"`
	Files            map[string]string `json:"files"`
}

// packet depends on nothing but the run, so it is the same each time.
func (r *Repo) packet(ctx context.Context, id string, withEvidence bool) (*Run, files, error) {
	run, packet, err := r.whole(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(
		packet,
		func(name string, _ []byte) bool { return !withEvidence || !strings.HasPrefix(name, "evidence/") },
	)
	begun, err := r.lastEvent(run.ID, stepBegun)
	if begun == nil {
		return nil, nil, errors.Join(err, errors.New("the start of this run is not on the audit chain; scan again"))
	}
	for _, e := range []*event{begun, run.seal} {
		line, err := e.entry.Line()
		if err != nil {
			return nil, nil, err
		}
		packet[entriesFile] = append(packet[entriesFile], line...)
	}
	head := heading{format, run.ID, run.Complete, run.Notice}
	packet["index.md"], packet["findings.sarif"] = run.index(), run.sarif()
	packet["findings.json"] = encode(struct {
		heading
		Changes  Changes            `json:"changes"`
		Findings []scanners.Finding `json:"findings"`
	}{head, run.Changes, run.Findings})
	packet["coverage.json"] = encode(struct {
		heading
		controls.Coverage
	}{head, run.Coverage})
	packet["roi.json"] = encode(struct {
		heading
		ROI
	}{head, run.ROI})
	packet[manifestFile] = encode(packetManifest{head, run.Manifest, withEvidence, run.Statuses, packet.sums()})
	return run, packet, nil
}

// A Packet is a folder for an auditor.
type Packet struct {
	RunID    string   `json:"runId"`
	Complete bool     `json:"complete"`
	Folder   string   `json:"packetPath"`
	Index    string   `json:"indexPath"`
	Files    []string `json:"files"`
}

// WritePacket makes a run's packet, or makes it anew.
func (r *Repo) WritePacket(ctx context.Context, id string) (Packet, error) {
	run, packet, err := r.packet(ctx, id, true)
	if err != nil {
		return Packet{}, err
	}
	folder, err := r.publish(stepPacket, event{RunID: run.ID}, packet.under(runFolder(run.ID)+"/"+packetName))
	folder = filepath.Join(folder, "runs", run.ID, packetName)
	return Packet{
		run.ID,
		run.Complete,
		folder,
		filepath.Join(folder, "index.md"),
		slices.Sorted(maps.Keys(packet)),
	}, err
}

// An Export is a packet as a ZIP.
type Export struct {
	RunID            string `json:"runId"`
	Complete         bool   `json:"complete"`
	Path             string `json:"zipPath"`
	Bytes            int    `json:"bytes"`
	SHA256           string `json:"sha256"`
	IncludesEvidence bool   `json:"includesEvidence"`
}

// Export makes the ZIP from the run itself, and not from the packet's folder, which anyone could have added to.
func (r *Repo) Export(ctx context.Context, id string, withEvidence bool) (Export, error) {
	run, packet, err := r.packet(ctx, id, withEvidence)
	if err != nil {
		return Export{}, err
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(packet)) {
		header := &zip.FileHeader{Name: packetName + "/" + name, Method: zip.Deflate, Modified: run.Ended.UTC()}
		header.SetMode(0o644)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(packet[name])
		}
		if err != nil {
			return Export{}, err
		}
	}
	if err := archive.Close(); err != nil {
		return Export{}, err
	}
	name := "exports/" + run.ID + map[bool]string{true: "/", false: "/without-evidence/"}[withEvidence] + zipName
	folder, err := r.publish(stepExported, event{RunID: run.ID}, files{name: data.Bytes()})
	return Export{
		run.ID,
		run.Complete,
		filepath.Join(folder, filepath.FromSlash(name)),
		data.Len(),
		sum(data.Bytes()),
		withEvidence,
	}, err
}
