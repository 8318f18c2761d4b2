package search

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxDocumentWait is how long a search waits for documents that have not been read before.
const maxDocumentWait = 20 * time.Second

// errHasGaps is noted for a document that has been searched, but of whose words some may be missing.
var errHasGaps = errors.New("is scanned in part")

// A textGetter returns the text of a document.
type textGetter func(extract.Document) (extract.Text, error)

// cachedText returns the getter that extracts nothing, or nil for a target whose documents are not looked into.
func (t target) cachedText() textGetter {
	if t.documents == nil {
		return nil
	}
	return func(d extract.Document) (extract.Text, error) { return t.documents.Cached(d, wire.Part{}) }
}

// extractedText is cachedText for the getter that extracts a text if it must.
func (t target) extractedText(ctx context.Context) textGetter {
	if t.documents == nil {
		return nil
	}
	return func(d extract.Document) (extract.Text, error) { return t.documents.Text(ctx, d, wire.Part{}) }
}

// sourceFor returns what is searched for one of the target's files, which it closes if that is something else. With a
// getter, that is a document's text. The caller must close the source, unless there is an error.
func (t target) sourceFor(rel string, file *os.File, info nofollow.Info, getText textGetter) (source, error) {
	if getText == nil || !extract.IsNamed(rel) {
		return newSource(file, rel, info.Size), nil
	}
	document := extract.Document{ReaderAt: file, Path: t.path(rel), Size: info.Size, Info: info}
	if !document.IsConvertible() {
		return newSource(file, rel, info.Size), nil
	}
	defer file.Close()
	text, err := getText(document)
	return source{File: text.File, size: text.Size, isDocument: true, hasGaps: text.HasGaps}, err
}

// searchUnread has some documents extracted, and searches each when it is ready. When time runs out it notes how many
// are left, and their extraction goes on until the Service is closed.
func (s *Service) searchUnread(ctx context.Context, search *treeSearch, unread []string) (results []result) {
	type outcome struct {
		rel string
		err error
	}
	t := search.target
	ready := make(chan outcome, len(unread))
	var next atomic.Int64
	for range min(extract.Readers(), len(unread)) {
		go func() {
			for i := int(next.Add(1)) - 1; i < len(unread) && !s.isClosed.Load(); i = int(next.Add(1)) - 1 {
				ready <- outcome{rel: unread[i], err: t.extract(context.WithoutCancel(ctx), unread[i])}
			}
		}()
	}
	patience, stop := context.WithTimeout(ctx, maxDocumentWait)
	defer stop()
	for left := len(unread); left > 0; left-- {
		select {
		case o := <-ready:
			found, err := hits{}, o.err
			if err == nil {
				found, err = scanPath(ctx, t, o.rel, search.pattern, search.options)
			}
			search.omitted.note(o.rel, err)
			search.query.countUnindexed(0)
			if found.count > 0 {
				results = append(results, result{rel: o.rel, hits: found})
			}
		case <-patience.Done():
			search.omitted.setUnread(left)
			return results
		}
	}
	return results
}

// extract puts the text of one of the target's documents in the cache, unless that would download the document.
func (t target) extract(ctx context.Context, rel string) error {
	file, info, err := nofollow.OpenLocal(t.path(rel))
	if err != nil {
		return err
	}
	src, err := t.sourceFor(rel, file, info, t.extractedText(ctx))
	if err != nil {
		return err
	}
	return src.Close()
}
