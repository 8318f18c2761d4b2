// Package repomap summarizes a folder of source code: its layout, and the symbols that most of its files use.
//
// Start at Build. It reads only syntax, so it needs no language server and no index.
package repomap

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	defaultMapSize = 8000
	minMapSize     = 1000
	// noteRoom is what the largest map leaves free of a reply.
	noteRoom = 5000
	// maxFileSize leaves out files that are generated or bundled.
	maxFileSize = 512 << 10
)

// Build returns the map of a folder in about size bytes. A size of zero asks for the default.
func Build(ctx context.Context, p *policy.Policy, folder policy.Place, size int) (string, error) {
	symbols := newRanking()
	paths, skipped, err := walk.Collect(ctx, p, folder, walk.Options{}, func(entry walk.Entry) (string, bool) {
		if language, text, ok := readSource(p, entry); ok {
			symbols.addFile(ctx, entry.Rel(), textfile.LinesOf(text), language)
		}
		return entry.Rel(), !entry.Type.IsDir()
	})
	if err != nil {
		return "", err
	}
	size = min(max(cmp.Or(size, defaultMapSize), minMapSize), int(reply.NewBudget(noteRoom)))
	notes := skipped.Plain() + "\n[from syntax alone; symbols are ranked by how many files have their name]"
	room := size - len(notes)
	text := fmt.Sprintf("%s: %s\n", reply.OneLine(folder.Path), reply.Count(len(paths), "file"))
	text += layout(paths, (room-len(text))/3)
	text += symbols.mostUsed(reply.Budget(room - len(text)))
	return strings.TrimSuffix(text, "\n") + notes, nil
}

// readSource returns the language and text of a file, and reports whether it is one whose symbols count.
func readSource(p *policy.Policy, entry walk.Entry) (language *outline.Language, text string, ok bool) {
	language = outline.LanguageOf(entry.Name)
	if language == nil || !entry.Type.IsRegular() || IsVendored(entry.Rel()) {
		return nil, "", false
	}
	if info, err := entry.Dir.Stat(entry.Name); err != nil || info.Size > maxFileSize || info.IsPlaceholder {
		return nil, "", false
	}
	text, err := files.ReadSource(p, entry.Dir.Join(entry.Name))
	return language, text, err == nil
}
