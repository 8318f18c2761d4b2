package extract

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A text's file in the cache is named by its key and one of these.
const (
	wholeSuffix   = ".txt"
	gappedSuffix  = ".gaps"
	refusalSuffix = ".refused"
)

// A cache keeps texts in the state folder, which all bridges share. Anything in it may be removed at any time.
//
// The name of a file in texts starts with the sum of its document's content. A file in sources says what content a
// path had at a stamp, which spares reading it again, and keeps that content's texts from being dropped.
type cache struct {
	texts, sources string

	mu        sync.Mutex
	nextSweep *time.Timer
	sweepTime time.Duration
	isClosed  bool
}

func newCache(home string) *cache {
	folder := filepath.Join(home, "cache", "documents-v1")
	return &cache{texts: filepath.Join(folder, "texts"), sources: filepath.Join(folder, "sources")}
}

// A source is the record of a document's file.
type source struct {
	Path []byte `json:"path"`
	// Stamp proves that the content is the same. Size and Modified only show that it is not, which is all that can be
	// known on Windows, or just after a change.
	Stamp    []byte `json:"stamp"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Content  string `json:"content"`
}

func readSource(path string) (s source, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}

func (s source) holds(info nofollow.Info) bool {
	var stamp nofollow.Stamp
	return stamp.UnmarshalBinary(s.Stamp) == nil && stamp.Holds(info)
}

// contentOf returns the sum of a document's content, and records it.
func (c *cache) contentOf(d Document) (string, error) {
	record := filepath.Join(c.sources, fmt.Sprintf("%.16x", sha256.Sum256([]byte(d.Path))))
	known, err := readSource(record)
	if err == nil && known.holds(d.Info) {
		return known.Content, nil
	}
	fresh := source{Path: []byte(d.Path), Size: d.Size, Modified: d.Info.ModTime.UnixNano()}
	fresh.Stamp, _ = d.Info.Stamp().MarshalBinary() // It cannot fail.
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(d, 0, d.Size)); err != nil {
		return "", fmt.Errorf("could not be read: %w", err)
	}
	fresh.Content = fmt.Sprintf("%x", sum.Sum(nil))
	data, _ := json.Marshal(fresh)
	if old, _ := json.Marshal(known); string(old) != string(data) {
		// A record that is missing or torn only costs the sum again.
		_ = os.MkdirAll(c.sources, statefile.FolderMode)
		_ = os.WriteFile(record, data, statefile.FileMode)
	}
	return fresh.Content, nil
}

// open returns the text of a key, the refusal that stands in its place, or ErrNotCached.
func (c *cache) open(key string) (Text, error) {
	for _, suffix := range []string{wholeSuffix, gappedSuffix} {
		file, err := os.OpenFile(filepath.Join(c.texts, key+suffix), os.O_RDONLY|statefile.NoPolling, 0)
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err == nil && info.Size() > 0 { // A power cut may have left it empty.
			return Text{File: file, Size: info.Size(), HasGaps: suffix == gappedSuffix}, nil
		}
		file.Close()
	}
	if refusal, _ := os.ReadFile(filepath.Join(c.texts, key+refusalSuffix)); len(refusal) > 0 {
		return Text{}, Refusal(refusal)
	}
	return Text{}, ErrNotCached
}

// fill keeps the text that extract writes, or the Refusal that it returns.
func (c *cache) fill(key string, extract func(io.Writer) (wire.Outcome, error)) error {
	defer c.sweepSoon()
	notKept := func(err error) error { return fmt.Errorf("could not be read, since its text cannot be kept: %w", err) }
	if err := os.MkdirAll(c.texts, statefile.FolderMode); err != nil {
		return notKept(err)
	}
	file, err := os.CreateTemp(c.texts, key+"-*"+unfinishedSuffix)
	if err != nil {
		return notKept(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	outcome, err := extract(file)
	if size, _ := file.Seek(0, io.SeekCurrent); err == nil && size == 0 {
		err = Refusal("has no text")
	}
	suffix := wholeSuffix
	switch refusal, isRefusal := errors.AsType[Refusal](err); {
	case isRefusal:
		suffix = refusalSuffix
		_, err = file.WriteAt([]byte(refusal), 0)
		err = errors.Join(err, file.Truncate(int64(len(refusal))))
	case err != nil:
		return err
	case outcome.HasGaps:
		suffix = gappedSuffix
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(c.texts, key+suffix))
	}
	if err != nil {
		return notKept(err)
	}
	return nil
}
