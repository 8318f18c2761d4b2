package symbols

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
)

const (
	defaultMapSize, leastMapSize = 8000, 1000
	// Larger files are generated, or bundles.
	largestMapped = 512 << 10
)

// A landmark is a type or a function that a map may show.
type landmark struct {
	rel, signature string
	word           word
	line           int
	score          float64
}

// A word is a name within one language.
type word struct {
	language, name string
}

// A census counts the files in which each word is used and declared. It is safe for concurrent use.
type census struct {
	mu             sync.Mutex
	used, declared map[word]int
	landmarks      []landmark
}

// Map gives a folder's layout and its most used symbols, within a size.
func (s *Service) Map(ctx context.Context, q Question) (string, error) {
	place, info, err := s.files.Existing(q.Path)
	if err != nil {
		return "", err
	}
	if !info.Mode.IsDir() {
		return s.Outline(ctx, Question{Path: q.Path})
	}
	c := &census{used: map[word]int{}, declared: map[word]int{}}
	rels, skipped, err := walk.Collect(ctx, s.policy, place, walk.Options{}, func(e walk.Entry) (string, bool) {
		if language := outline.LanguageOf(e.Name); language != nil && e.Type.IsRegular() && !isVendored(e.Rel()) {
			if info, err := e.Dir.Stat(e.Name); err == nil && info.Size <= largestMapped {
				if f, err := s.read(e.Dir.Join(e.Name)); err == nil {
					c.add(ctx, e.Rel(), f, language)
				}
			}
		}
		return e.Rel(), !e.Type.IsDir()
	})
	if err != nil {
		return "", err
	}
	notes := skipped.Plain() + "\n[from syntax alone; symbols are ranked by how many files have their name]"
	room := min(max(cmp.Or(q.Limit, defaultMapSize), leastMapSize), s.budget) - len(notes)
	top := fmt.Sprintf("%s: %s\n", reply.OneLine(place.Path), reply.Count(len(rels), "file"))
	top += layout(rels, (room-len(top))/3)
	return strings.TrimSuffix(top+c.mostUsed(room-len(top)), "\n") + notes, nil
}

func hasFolder(rel string, names ...string) bool {
	return slices.ContainsFunc(
		strings.Split(filepath.ToSlash(rel), "/"),
		func(part string) bool { return slices.Contains(names, part) },
	)
}

func isVendored(rel string) bool {
	return hasFolder(rel, "vendor", "node_modules", "third_party", "site-packages")
}

// isSecondary is true of tests, examples and other people's code.
func isSecondary(file string) bool {
	name := filepath.Base(file)
	return isVendored(file) || hasFolder(file, "test", "tests", "__tests__", "testdata", "examples") || strings.HasPrefix(name, "test_") ||
		strings.Contains(name, "_test.") || strings.Contains(name, ".test.") ||
		strings.Contains(name, ".spec.")
}

func (c *census) add(ctx context.Context, rel string, f source, language *outline.Language) {
	family := strings.Replace(language.Name, "JavaScript", "TypeScript", 1)
	used, declared := map[string]bool{}, map[string]bool{}
	// Most other words are local variables.
	language.Uses(ctx, f.Text, func(name string, _ int, isCalled bool) {
		if first, _ := utf8.DecodeRuneInString(
			name,
		); isCalled || unicode.IsUpper(first) ||
			strings.HasSuffix(name, "_t") {
			used[name] = true
		}
	})
	var landmarks []landmark
	for _, symbol := range f.syntaxSymbols(ctx) {
		declared[symbol.Name] = true
		isMajor := symbol.Kind == outline.Type || symbol.Kind == outline.Method ||
			(symbol.Kind == outline.Function && symbol.Depth == 0)
		if isMajor && used[symbol.Name] && len(symbol.Name) > 2 && !isSecondary(rel) {
			weight := map[bool]float64{false: 1, true: 0.25}[symbol.Kind == outline.Method] // a method's name is often a library's too
			signature := strings.Clone(reply.Clip(f.signature(symbol), 120))
			landmarks = append(
				landmarks,
				landmark{rel, signature, word{family, strings.Clone(symbol.Name)}, f.Number(symbol.At) + 1, weight},
			)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.landmarks = append(c.landmarks, landmarks...)
	for counts, names := range map[*map[word]int]map[string]bool{&c.used: used, &c.declared: declared} {
		for name := range names {
			(*counts)[word{family, strings.Clone(name)}]++ // or the key would keep the file in memory
		}
	}
}

func (c *census) mostUsed(room int) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	ranked := slices.Clone(c.landmarks)
	for i, l := range ranked {
		sharers := float64(c.declared[l.word])
		ranked[i].score *= float64(c.used[l.word]) / (sharers * sharers)
	}
	inOrder := func(a, b landmark) int { return cmp.Or(search.ComparePaths(a.rel, b.rel), a.line-b.line) }
	slices.SortFunc(ranked, func(a, b landmark) int { return cmp.Or(cmp.Compare(b.score, a.score), inOrder(a, b)) })

	const heading = "\nMost used symbols:\n"
	entry := func(l landmark) string { return fmt.Sprintf("  %d %s\n", l.line, l.signature) }
	var files []string
	byFile := map[string][]landmark{}
	room -= len(heading)
	for _, l := range ranked {
		if room -= len(entry(l)); byFile[l.rel] == nil {
			room -= len(reply.OneLine(l.rel)) + 1
		}
		if room < 0 {
			break
		}
		if byFile[l.rel] == nil {
			files = append(files, l.rel)
		}
		byFile[l.rel] = append(byFile[l.rel], l)
	}
	if files == nil {
		return ""
	}
	var out strings.Builder
	out.WriteString(heading)
	for _, rel := range files {
		out.WriteString(reply.OneLine(rel) + "\n")
		for _, l := range slices.SortedFunc(slices.Values(byFile[rel]), inOrder) {
			out.WriteString(entry(l))
		}
	}
	return out.String()
}

// layout gives the files at the top and as many folders as fit, the shallow and the large first.
func layout(rels []string, room int) string {
	counts := map[string]int{}
	var top []string
	for _, rel := range rels {
		if !strings.Contains(rel, "/") {
			top = append(top, reply.OneLine(rel))
		}
		for folder := path.Dir(rel); folder != "."; folder = path.Dir(folder) {
			counts[folder]++
		}
	}
	slices.Sort(top)
	var out strings.Builder
	if top != nil {
		out.WriteString(reply.Clip(strings.Join(top, " "), max(room/3, 0)) + "\n")
	}
	depth := func(folder string) int { return strings.Count(folder, "/") }
	entry := func(folder string) string {
		return fmt.Sprintf(
			"%s%s/ %d\n",
			strings.Repeat("  ", depth(folder)),
			reply.OneLine(path.Base(folder)),
			counts[folder],
		)
	}
	folders := slices.SortedFunc(
		maps.Keys(counts),
		func(a, b string) int { return cmp.Or(depth(a)-depth(b), counts[b]-counts[a], strings.Compare(a, b)) },
	)
	const moreRoom = 30
	fit := 0
	for room -= out.Len() + moreRoom; fit < len(folders) && len(entry(folders[fit])) <= room; fit++ {
		room -= len(entry(folders[fit]))
	}
	for _, folder := range slices.SortedFunc(slices.Values(folders[:fit]), search.ComparePaths) {
		out.WriteString(entry(folder))
	}
	if fit < len(folders) {
		fmt.Fprintf(&out, "[and %s more]\n", reply.Count(len(folders)-fit, "folder"))
	}
	return out.String()
}
