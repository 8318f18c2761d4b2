package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

var searchBridge = server{
	name:    "Drawbridge",
	command: func(folders []string) []string { return append([]string{"search-bridge"}, folders...) },
}

// ripgrep is no server: it is started for each search, as Claude Code does.
var ripgrep = server{name: "ripgrep"}

// A query is a pattern to search for, and the least ratio to ripgrep that a repeated search should reach.
type query struct {
	name, pattern string
	ignoreCase    bool
	target        float64
}

func searchSuites() []suite {
	rare := query{name: "rare literal", pattern: "ErrDeadlineExceeded", target: 4}
	queries := []query{
		rare,
		{name: "rare literal, any case", pattern: "errdeadlineexceeded", ignoreCase: true, target: 4},
		{name: "selective regex", pattern: `func \w+Handler\(`, target: 2},
		{name: "common regex", pattern: `\w+Error\b`, target: 2},
		{name: "three words, any case", pattern: "deadline|timeout|cancel", ignoreCase: true},
		{name: "no literal", pattern: `\w{12}\s+\w{12}`, target: 0.4},
	}
	suites := []suite{
		{name: "search-bridge", servers: []server{searchBridge, officialFilesystem, claudeServe}, rows: startRows()},
	}
	for _, copies := range []int{1, 10} {
		tree := &tree{copies: copies}
		s := suite{name: fmt.Sprintf("search, Go's source × %d", copies), servers: []server{searchBridge, ripgrep}}
		s.rows = append(s.rows, row{
			name: "First search", unit: "ms", target: 1, samples: 1, prepare: tree.searching(rare, true),
		})
		for _, q := range queries {
			samples := max(10/copies, 2)
			s.rows = append(s.rows, row{
				name: "Repeat, " + q.name, unit: "ms", target: q.target, samples: samples,
				prepare: tree.searching(q, false),
			})
		}
		s.rows = append(s.rows, row{name: "Index", unit: "% of the text", samples: 1, prepare: tree.indexShare(rare)})
		suites = append(suites, s)
	}
	return suites
}

// A tree is copies of Go's source, which our server's subject makes and all search.
type tree struct {
	copies int
	once   sync.Once
	path   string
	err    error
}

func (t *tree) make(s *subject) error {
	t.once.Do(func() {
		t.path = s.work
		for i := 0; t.err == nil && i < t.copies; i++ {
			t.err = os.CopyFS(filepath.Join(t.path, strconv.Itoa(i)), os.DirFS(s.goSource))
		}
		_ = exec.Command("sync").Run() // or the writing back would fall on the first rows
	})
	return t.err
}

func (t *tree) byRipgrep(q query) (lines int, took time.Duration, err error) {
	letterCase := "--case-sensitive"
	if q.ignoreCase {
		letterCase = "--ignore-case"
	}
	cmd := exec.Command("rg", "--line-number", "--hidden", "--no-require-git", letterCase, q.pattern, ".")
	cmd.Dir = t.path
	began := time.Now()
	output, err := cmd.Output()
	return bytes.Count(output, []byte("\n")), time.Since(began), err
}

// grep checks that our server finds as many lines as ripgrep.
func grep(c *client, q query, lines int) (time.Duration, error) {
	const page = 250
	wanted := ".go:"
	if lines > page {
		wanted = fmt.Sprintf(" of %d in ", lines)
	}
	return c.do(call{"grep_search", object{"pattern": q.pattern, "ignoreCase": q.ignoreCase}}, wanted)
}

func (t *tree) awaitIndex() { time.Sleep(time.Duration(t.copies) * 600 * time.Millisecond) }

// searching times the first search of a new server, or else a search of one that has built its index.
func (t *tree) searching(q query, first bool) preparer {
	return func(s *subject) (sampler, error) {
		if err := t.make(s); err != nil {
			return nil, err
		}
		if s.client == nil {
			return func() (float64, error) {
				_, took, err := t.byRipgrep(q)
				return millis(took, err)
			}, nil
		}
		lines, _, err := t.byRipgrep(q)
		if first {
			return func() (float64, error) {
				c, err := s.start()
				if err != nil {
					return 0, err
				}
				defer c.close()
				return millis(grep(c, q, lines))
			}, err
		}
		if _, err := grep(s.client, q, lines); err != nil {
			return nil, err
		}
		t.awaitIndex()
		return func() (float64, error) { return millis(grep(s.client, q, lines)) }, err
	}
}

// indexShare takes the index for all that the process has gained since it started.
func (t *tree) indexShare(q query) preparer {
	return func(s *subject) (sampler, error) {
		if err := t.make(s); err != nil || s.client == nil {
			return nil, err
		}
		c, err := s.start()
		if err != nil {
			return nil, err
		}
		defer c.close()
		before, _ := c.residentMB()
		for range 2 {
			_, _ = grep(c, q, 0)
			t.awaitIndex()
		}
		time.Sleep(4 * time.Second) // an idle bridge gives back what its calls used
		after, err := c.residentMB()
		var size float64
		_ = filepath.WalkDir(t.path, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); bytes.IndexByte(data, 0) < 0 {
				size += float64(len(data)) / (1 << 20)
			}
			return nil
		})
		return func() (float64, error) { return 100 * (after - before) / size, nil }, err
	}
}
