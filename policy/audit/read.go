package audit

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxLine is far above any entry, whose arguments are bounded.
const maxLine = 64 << 20

const chainSuffix = ".jsonl"

// A chainFile is one numbered file of entries.
type chainFile struct {
	path   string
	number int
	size   int64 // how much of it to read
}

// chainFiles lists the chain's files, oldest first.
func chainFiles(dir string) []chainFile { return numberedFiles(dir, chainSuffix) }

// Files returns the paths of the chain's files, oldest first.
func Files(dir string) (paths []string) {
	for _, file := range chainFiles(dir) {
		paths = append(paths, file.path)
	}
	return paths
}

// fileNumber returns the number in a name such as 000012.jsonl, and reports whether the name has that form.
func fileNumber(name, suffix string) (number int, ok bool) {
	stem, hasSuffix := strings.CutSuffix(name, suffix)
	number, err := strconv.Atoi(stem)
	return number, hasSuffix && err == nil
}

// numberedFiles lists the files in dir that are named by a number and a suffix, lowest number first.
func numberedFiles(dir, suffix string) []chainFile {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed shows as missing files
	var files []chainFile
	for _, entry := range entries {
		if number, ok := fileNumber(entry.Name(), suffix); ok {
			file := chainFile{path: filepath.Join(dir, entry.Name()), number: number, size: math.MaxInt64}
			if info, err := entry.Info(); err == nil {
				file.size = info.Size()
			}
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b chainFile) int { return a.number - b.number })
	return files
}

// A line is one line of a chain file, without its line break.
type line struct {
	number int
	text   []byte // valid until the next line
	ended  bool   // whether a line break follows it
}

// lines yields the file's lines. It skips what an editor or a copy to Windows may add: a BOM, CRs and blank lines.
func (f chainFile) lines() iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		file, err := os.Open(f.path)
		if err != nil {
			yield(line{}, err)
			return
		}
		defer file.Close()
		var current line
		scanner := bufio.NewScanner(io.LimitReader(file, f.size))
		scanner.Buffer(make([]byte, 64<<10), maxLine)
		scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			advance, text, err := bufio.ScanLines(data, atEOF)
			current.ended = advance > 0 && data[advance-1] == '\n'
			return advance, text, err
		})
		for scanner.Scan() {
			current.number++
			current.text = bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF"))
			if len(bytes.TrimSpace(current.text)) > 0 && !yield(current, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(line{number: current.number + 1}, err)
		}
	}
}

// Latest returns the last limit entries that keep accepts, oldest first, and how
// many lines it left out because they are damaged. It does not verify the chain.
func Latest(dir string, limit int, keep func(Entry) bool) (entries []Entry, damaged int, err error) {
	return latest(chainFiles(dir), limit, nil, keep)
}

// Mentioning is Latest for the lines that hold some text. It is much quicker, since it parses no others.
// It also finds the evidence entries of files that have been archived.
func Mentioning(dir, text string, limit int, keep func(Entry) bool) ([]Entry, error) {
	files := chainFiles(dir)
	kept := slices.DeleteFunc(numberedFiles(dir, evidenceSuffix), func(file chainFile) bool {
		return len(files) == 0 || file.number >= files[0].number
	})
	entries, _, err := latest(append(kept, files...), limit, []byte(text), keep)
	return entries, err
}

// latest does what Latest does, for those lines of some files that hold text.
func latest(
	files []chainFile, limit int, text []byte, keep func(Entry) bool,
) (entries []Entry, damaged int, err error) {
	for _, file := range slices.Backward(files) {
		var found []Entry
		for line, err := range file.lines() {
			if err != nil {
				return nil, 0, err
			}
			if !bytes.Contains(line.text, text) {
				continue
			}
			if entry, err := ParseLine(line.text); err != nil {
				damaged++
			} else if keep(entry) {
				found = append(found, entry)
			}
		}
		entries = append(found, entries...)
		if len(entries) >= limit {
			break
		}
	}
	return entries[max(len(entries)-limit, 0):], damaged, nil
}
