package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	// labelName is the name of the file that holds an archive's label.
	labelName = "archive.json"
	// The evidence entries of an archived file stay behind in a file with this suffix, since compliance goes by them.
	evidenceSuffix = ".evidence"
)

// A boundary is the end of a chain file: the file's number, and its last entry.
type boundary struct {
	File int `json:"file"`
	position
}

// An archiveRecord is the data of a kindArchive entry. It allows the files up to its boundary to be absent.
type archiveRecord struct {
	boundary
	// Evidence is evidenceHash of what stayed behind, of these files and of all that were archived earlier.
	Evidence string `json:"evidence"`
	Folder   string `json:"folder"`
}

// A label makes a folder an archive, and says where in the chain that begins. Its head says where it ends.
type label struct {
	Version int      `json:"v"`
	After   boundary `json:"after"`
}

// readLabel returns the label of the archive in dir. If dir is no archive, the error is an fs.ErrNotExist.
func readLabel(dir string) (found label, err error) {
	data, err := os.ReadFile(filepath.Join(dir, labelName))
	if err != nil {
		return found, err
	}
	if json.Unmarshal(data, &found) != nil || found.Version != version {
		return found, errors.New("is damaged, or from a later Drawbridge")
	}
	return found, nil
}

// IsChainFile reports whether a name is one of those that VerifyCopy reads.
func IsChainFile(name string) bool {
	_, isEntries := fileNumber(name, chainSuffix)
	_, isEvidence := fileNumber(name, evidenceSuffix)
	return isEntries || isEvidence || name == headName || name == labelName
}

// Archived says what Archive moved. It is zero if there was nothing to move.
type Archived struct {
	Files int
	Bytes int64
	// First and Last are the numbers of the entries.
	First, Last int64
	LastHash    string
}

// Archive moves all but the newest keep files of a sound chain to a folder, and records that on the chain.
// The folder is new, or an archive that ends where these files begin. Bridges may go on writing meanwhile.
//
// No file is removed before its copy is on disk and verifies. After a crash both folders verify once it is run again.
func (l *Log) Archive(ctx context.Context, folder string, keep int) (Archived, error) {
	if keep < 1 {
		return Archived{}, errors.New("the newest file must be kept, since bridges write to it")
	}
	if len(chainFiles(l.dir)) <= keep {
		return Archived{}, nil
	}
	lock := statefile.NewLock(filepath.Join(l.dir, "archive.lock"))
	if err := lock.Acquire(ctx); err != nil {
		return Archived{}, err
	}
	defer lock.Release()
	if report := Verify(ctx, l.dir); report.Status != Pass {
		return Archived{}, fmt.Errorf("only a sound chain is archived, and %s", report.Breaks[0])
	}
	files := chainFiles(l.dir)
	if len(files) <= keep {
		return Archived{}, nil
	}
	files = files[:len(files)-keep]

	parts, err := readParts(files)
	if err != nil {
		return Archived{}, err
	}
	if err := l.copyParts(ctx, parts, folder); err != nil {
		return Archived{}, err
	}
	end := parts[len(parts)-1].end
	record := archiveRecord{boundary: end, Evidence: evidenceHash(l.dir, end.File), Folder: folder}
	if _, err := l.Append(kindArchive, "", record); err != nil {
		return Archived{}, err
	}
	if err := l.Sync(); err != nil {
		return Archived{}, err
	}
	moved := Archived{Files: len(files), First: parts[0].after.Seq + 1, Last: end.Seq, LastHash: end.Hash}
	for _, file := range files { // The oldest goes first, so that a crash leaves no gap.
		moved.Bytes += file.size
		if err := errors.Join(os.Remove(file.path), statefile.SyncFolder(l.dir)); err != nil {
			return Archived{}, err
		}
	}
	return moved, nil
}

// A part is a chain file that is to be archived.
type part struct {
	chainFile
	after, end boundary
	evidence   []byte
}

// readParts reads the files of a sound chain, and finds the boundaries and the evidence entries of each.
func readParts(files []chainFile) (parts []part, err error) {
	for _, file := range files {
		p := part{chainFile: file}
		for line, err := range file.lines() {
			if err != nil {
				return nil, err
			}
			entry, err := ParseLine(line.text)
			if err != nil {
				continue // In a sound chain, this line was torn by a crash.
			}
			if p.end.File == 0 {
				p.after = boundary{File: file.number - 1, position: position{Seq: entry.Seq - 1, Hash: entry.PrevHash}}
			}
			p.end = boundary{File: file.number, position: position{Seq: entry.Seq, Hash: entry.Hash}}
			if entry.Kind == KindEvidence {
				p.evidence = fmt.Appendf(p.evidence, "%s\n", line.text)
			}
		}
		if p.end.File == 0 {
			return nil, fmt.Errorf("%s holds no entry", file.path)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// copyParts leaves the parts in an archive that verifies, and their evidence entries in the chain's own folder.
func (l *Log) copyParts(ctx context.Context, parts []part, folder string) error {
	if err := openArchive(folder, parts); err != nil {
		return err
	}
	for _, p := range parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := copyNew(p.path, fileName(folder, p.number)); err != nil {
			return err
		}
		if p.evidence != nil {
			kept := strings.TrimSuffix(p.path, chainSuffix) + evidenceSuffix
			if err := statefile.Replace(kept, p.evidence); err != nil {
				return err
			}
		}
	}
	last := parts[len(parts)-1]
	end := head{
		seq: last.end.Seq, hash: last.end.Hash, file: last.number, size: last.size,
		synced: last.end.Seq, written: time.Now().Unix(),
	}
	if err := statefile.Replace(filepath.Join(folder, headName), end.bytes()); err != nil {
		return err
	}
	if report := VerifyCopy(ctx, folder); report.Status != Pass {
		return fmt.Errorf("the archive does not verify, so no file was removed: %s", report.Breaks[0])
	}
	return nil
}

// openArchive labels a folder as an archive, or sees that the parts continue the one that is there.
func openArchive(folder string, parts []part) error {
	end, hasHead := headIn(folder)
	found, err := readLabel(folder)
	if errors.Is(err, fs.ErrNotExist) {
		if exists(filepath.Join(folder, headName)) || len(chainFiles(folder)) > 0 {
			return fmt.Errorf("%s holds a chain that is not an archive; name another folder", folder)
		}
		data, err := json.Marshal(label{Version: version, After: parts[0].after})
		if err != nil {
			return err
		}
		return statefile.Replace(filepath.Join(folder, labelName), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(folder, labelName), err)
	}
	reached := found.After.Hash
	if hasHead {
		reached = end.hash
	}
	// An interrupted run may have got further than the first part.
	endsThere := func(p part) bool { return p.end.Hash == reached }
	if reached != parts[0].after.Hash && !slices.ContainsFunc(parts, endsThere) {
		return fmt.Errorf("the archive in %s does not end where these files begin; name another folder", folder)
	}
	return nil
}

// copyNew copies a file durably. It accepts an equal file at the destination, and replaces no other.
func copyNew(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	there, err := os.ReadFile(to)
	if errors.Is(err, fs.ErrNotExist) {
		return statefile.Replace(to, data)
	}
	if err == nil && !bytes.Equal(there, data) {
		return fmt.Errorf("%s exists and holds other entries; name another folder", to)
	}
	return err
}

// evidenceHash returns the SHA-256 of the evidence entries that stayed behind from the files up to a number.
func evidenceHash(dir string, through int) string {
	sum := sha256.New()
	for _, file := range numberedFiles(dir, evidenceSuffix) {
		if file.number > through {
			break
		}
		for line := range file.lines() { // A file that cannot be read gives another hash.
			fmt.Fprintf(sum, "%s\n", line.text)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
