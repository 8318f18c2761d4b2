package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

func filesystemSuite() suite {
	return suite{
		name:    "filesystem-bridge",
		servers: []server{filesystemBridge, officialFilesystem, desktopCommander, claudeServe},
		rows: append(startRows(),
			toolListRow(2),
			row{"Read 5 KB", "ms", 2, 400, reading(5_000)},
			row{"Read 40 KB", "ms", 0, 100, reading(40_000)},
			row{"Last 100 lines of 100 MB", "ms", 0, 10, tailing(100_000_000)},
			row{"Edit one line of 2,000", "ms", 1.5, 100, editing(2_000)},
			row{"Edit one line of 50,000", "ms", 0, 5, editing(50_000)},
			row{"Write 4 KB, over a file", "ms", 0.5, 100, writing(4_000, false)},
			row{"Write 4 KB, new file", "ms", 0.5, 100, writing(4_000, true)},
			row{"Write 1 MB, over a file", "ms", 0.5, 10, writing(1_000_000, false)},
			row{"Write 1 MB, new file", "ms", 0.5, 10, writing(1_000_000, true)},
			row{"Glob `**/*_test.go` in Go's source", "ms", 30, 3, globbing("**/*_test.go", "_test.go")},
			row{"Glob `**/*.go` in Go's source", "ms", 30, 3, globbing("**/*.go", ".go")},
		),
	}
}

// code gives numbered lines that look like a program, with the tabs and quotes that JSON must escape.
func code(seed uint64, enough func(lines, bytes int) bool) string {
	random := rand.New(rand.NewPCG(seed, 0))
	words := strings.Fields("count total name path result buffer index value reader writer limit")
	word := func() string { return words[random.IntN(len(words))] }
	var text strings.Builder
	for line := 1; !enough(line-1, text.Len()); line++ {
		fmt.Fprintf(&text, "\t%s%d := %s(%q, %s) // row %d.\n", word(), seed, word(), word(), word(), line)
	}
	return text.String()
}

func codeOfSize(seed uint64, size int) string {
	return code(seed, func(_, bytes int) bool { return bytes >= size })
}

func lastRow(content string) string { return fmt.Sprintf("row %d.", strings.Count(content, "\n")) }

func reading(size int) func(*subject) (sampler, error) {
	return func(s *subject) (sampler, error) {
		path, content := filepath.Join(s.work, fmt.Sprintf("read%d.txt", size)), codeOfSize(1, size)
		wanted := lastRow(content)
		return func() (float64, error) { return millis(s.do(s.read(path), wanted)) }, os.WriteFile(
			path,
			[]byte(content),
			0o600,
		)
	}
}

func tailing(size int) func(*subject) (sampler, error) {
	return func(s *subject) (sampler, error) {
		if s.tail == nil {
			return nil, nil
		}
		path, content := filepath.Join(s.work, "large.log"), codeOfSize(1, size)
		wanted := lastRow(content)
		file, err := os.Create(path)
		if err != nil {
			return nil, err
		}
		_, err = file.WriteString(content)
		// Synced, or its writing back would slow the rows after it.
		return func() (float64, error) { return millis(s.do(s.tail(path, 100), wanted)) }, errors.Join(
			err,
			file.Sync(),
			file.Close(),
		)
	}
}

func editing(lines int) func(*subject) (sampler, error) {
	return func(s *subject) (sampler, error) {
		path, content := filepath.Join(
			s.work,
			fmt.Sprintf("edit%d.txt", lines),
		), code(
			1,
			func(n, _ int) bool { return n == lines },
		)
		// Written through the server, since one of them edits only a file that it knows.
		if _, err := s.do(s.write(path, content), ""); err != nil {
			return nil, err
		}
		old, edits := fmt.Sprintf("// row %d.", lines/2), 0
		return func() (float64, error) {
			edits++
			replacement := fmt.Sprintf("// edit %d.", edits)
			took, err := s.do(s.edit(path, old, replacement), "")
			old, content = replacement, strings.Replace(content, old, replacement, 1)
			return millis(took, errors.Join(err, holds(path, content)))
		}, nil
	}
}

// writing changes every line each time, so that the undo store has the whole old file to keep.
func writing(size int, newFiles bool) func(*subject) (sampler, error) {
	return func(s *subject) (sampler, error) {
		versions, writes := []string{codeOfSize(1, size), codeOfSize(2, size)}, 0
		return func() (float64, error) {
			writes++
			path, content := filepath.Join(s.work, fmt.Sprintf("write%d.txt", size)), versions[writes%2]
			if newFiles {
				path = filepath.Join(s.work, fmt.Sprintf("write%d-%d.txt", size, writes))
			}
			took, err := s.do(s.write(path, content), "")
			return millis(took, errors.Join(err, holds(path, content)))
		}, nil
	}
}

func holds(path, content string) error {
	data, err := os.ReadFile(path)
	if err == nil && string(data) != content {
		return fmt.Errorf("%s does not hold what it should", path)
	}
	return err
}

func globbing(pattern, wanted string) func(*subject) (sampler, error) {
	return func(s *subject) (sampler, error) {
		if s.glob == nil {
			return nil, nil
		}
		return func() (float64, error) { return millis(s.do(s.glob(s.goSource, pattern), wanted)) }, nil
	}
}
