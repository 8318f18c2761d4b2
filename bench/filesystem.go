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
		rows: append(
			startRows(),
			toolListRow(1.82),
			row{name: "Read 5 KB", unit: "ms", target: 2, samples: 400, prepare: reading(5_000)},
			row{name: "Read 40 KB", unit: "ms", samples: 100, prepare: reading(40_000)},
			row{
				name:    "Last 100 lines of 100 MB, again",
				unit:    "ms",
				target:  1,
				samples: 10,
				prepare: tailing(100_000_000),
			},
			row{name: "Edit one line of 2,000", unit: "ms", target: 2, samples: 100, prepare: editing(2_000)},
			row{name: "Edit one line of 50,000", unit: "ms", samples: 5, prepare: editing(50_000)},
			row{
				name: "Write 4 KB, over a file", unit: "ms", target: 0.5, samples: 100,
				prepare: writing(4_000, false),
			},
			row{
				name: "Write 4 KB, new file", unit: "ms", target: 0.5, samples: 100,
				prepare: writing(4_000, true),
			},
			row{
				name: "Write 1 MB, over a file", unit: "ms", target: 0.5, samples: 10,
				prepare: writing(1_000_000, false),
			},
			row{
				name: "Write 1 MB, new file", unit: "ms", target: 0.5, samples: 10,
				prepare: writing(1_000_000, true),
			},
			row{
				name: "Glob `**/*_test.go` in Go's source", unit: "ms", target: 30, samples: 3,
				prepare: globbing("**/*_test.go", "_test.go"),
			},
			row{
				name: "Glob `**/*.go` in Go's source", unit: "ms", target: 30, samples: 3,
				prepare: globbing("**/*.go", ".go"),
			},
		),
	}
}

// code returns numbered lines that look like a program, with the tabs and quotes that JSON must escape.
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

// lastRow returns the text that ends the last line of what code has made.
func lastRow(content string) string { return fmt.Sprintf("row %d.", strings.Count(content, "\n")) }

func reading(size int) preparer {
	return func(s *subject) (sampler, error) {
		path, content := filepath.Join(s.work, fmt.Sprintf("read%d.txt", size)), codeOfSize(1, size)
		wanted := lastRow(content)
		err := putFile(path, content)
		return func() (float64, error) { return millis(s.do(s.read(path), wanted)) }, err
	}
}

func tailing(size int) preparer {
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
		// It is synced, or its writing back would slow the rows after it.
		err = errors.Join(err, file.Sync(), file.Close())
		return func() (float64, error) { return millis(s.do(s.tail(path, 100), wanted)) }, err
	}
}

func editing(lines int) preparer {
	return func(s *subject) (sampler, error) {
		path := filepath.Join(s.work, fmt.Sprintf("edit%d.txt", lines))
		content := code(1, func(written, _ int) bool { return written == lines })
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
func writing(size int, newFiles bool) preparer {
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

// holds returns an error unless the file has this content.
func holds(path, content string) error {
	data, err := os.ReadFile(path)
	if err == nil && string(data) != content {
		return fmt.Errorf("%s does not hold what it should", path)
	}
	return err
}

func globbing(pattern, wanted string) preparer {
	return func(s *subject) (sampler, error) {
		if s.glob == nil {
			return nil, nil
		}
		return func() (float64, error) { return millis(s.do(s.glob(s.goSource, pattern), wanted)) }, nil
	}
}
