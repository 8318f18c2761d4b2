package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// documentsFolder has what documents.py has made. BENCH_FORMATS may name another folder of documents to read.
var documentsFolder = os.Getenv("BENCH_DOCUMENTS")

func documentSuites() []suite {
	script, _ := filepath.Abs("bench/markitdown_server.py") // Without a working folder, the server will not start.
	markitdown := server{
		name:    "markitdown",
		command: func([]string) []string { return []string{os.Getenv("DOCUMENTS_PYTHON"), script} },
	}
	reading := suite{name: "Documents, read whole", servers: []server{filesystemBridge, markitdown}}
	pdfs := suite{name: "Documents, PDF", servers: []server{filesystemBridge, {name: "pdftotext"}}}
	paths, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("BENCH_FORMATS"), documentsFolder+"/formats"), "*"))
	for _, path := range paths {
		r := row{name: filepath.Base(path), unit: "ms", target: 5, samples: 1, prepare: readingWhole(path)}
		// markitdown has no reader for e-mail, and returns the source.
		if reading.rows = append(reading.rows, r); strings.HasSuffix(path, ".eml") {
			reading.rows[len(reading.rows)-1].target = 0
		}
		if strings.HasSuffix(path, ".pdf") {
			r.target = 0.67
			pdfs.rows = append(pdfs.rows, r)
		}
	}
	searchBridge := server{
		name:    "Drawbridge",
		command: func(folders []string) []string { return append([]string{"search-bridge"}, folders...) },
	}
	return []suite{reading, pdfs, {
		name:    "Documents, huge",
		servers: []server{filesystemBridge},
		rows: []row{
			{name: "First page of 5,000", unit: "ms", samples: 1, prepare: opening("pages.pdf", nil, false)},
			{name: "The same", unit: "MB", samples: 1, prepare: opening("pages.pdf", nil, true)},
			{name: "First rows of 600,000", unit: "ms", samples: 1, prepare: opening("rows.xlsx", nil, false)},
			{name: "The same", unit: "MB", samples: 1, prepare: opening("rows.xlsx", nil, true)},
			{name: "Row 500,000", unit: "ms", samples: 1, prepare: opening("rows.xlsx", "500000:500000", false)},
		},
	}, {
		name:    "Documents, search",
		servers: []server{searchBridge, {name: "rga"}, {name: "pdfgrep"}},
		rows: []row{
			{name: "1,000 again, rare word", unit: "ms", target: 5, samples: 1, prepare: searchingAgain("convergents")},
			{name: "1,000 again, common word", unit: "ms", target: 5, samples: 1, prepare: searchingAgain("error")},
		},
	}}
}

var nextPage = regexp.MustCompile(`continue with offset=(\d+)(?:, column=(\d+))?.*]$`)

// readingWhole times all the calls that it takes to get a document's text. Each sample adds a line break to the file,
// so that no cache has its text.
func readingWhole(original string) preparer {
	return func(s *subject) (sampler, error) {
		content, err := os.ReadFile(original)
		path := filepath.Join(s.work, filepath.Base(original))
		return func() (float64, error) {
			content = append(content, '\n')
			if err := os.WriteFile(path, content, 0o600); err != nil {
				return 0, err
			}
			if s.client == nil {
				return millis(timeCommand(s, s.name, path, "-"))
			}
			var total time.Duration
			for arguments := (object{"path": path, "as": "text"}); ; {
				raw, took, err := s.request("tools/call", object{"name": "read_file", "arguments": arguments})
				if total += took; err != nil || gjson.GetBytes(raw, "isError").Bool() {
					return 0, errors.Join(err, fmt.Errorf("%.300s", raw))
				}
				next := nextPage.FindStringSubmatch(gjson.GetBytes(raw, "content.0.text").Str)
				if next == nil {
					return millis(total, nil)
				}
				arguments["offset"], arguments["column"] = next[1], cmp.Or(next[2], "0")
			}
		}, err
	}
}

// timeCommand runs a peer that is a program, with the subject's home for its cache. It must print something.
func timeCommand(s *subject, argv ...string) (time.Duration, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "HOME="+s.home, "XDG_CACHE_HOME="+s.home)
	began := time.Now()
	output, err := cmd.Output()
	if err == nil && len(output) == 0 {
		err = errors.New("it printed nothing")
	}
	return time.Since(began), err
}

// opening starts a bridge for each sample, and measures its first call, or the memory of it and its reader after that.
// The PDF engine is compiled in the round that warms up, as install would have done.
func opening(name string, cells any, isMemory bool) preparer {
	return func(s *subject) (sampler, error) {
		content, err := os.ReadFile(filepath.Join(documentsFolder, "huge", name))
		arguments := object{"path": filepath.Join(s.work, name), "range": cells}
		return func() (float64, error) {
			c, err := s.start()
			if err != nil {
				return 0, err
			}
			defer c.close()
			took, err := c.do(call{"read_file", arguments}, "--- ")
			if isMemory && err == nil {
				return c.residentMB()
			}
			return millis(took, err)
		}, errors.Join(err, os.WriteFile(filepath.Join(s.work, name), content, 0o600))
	}
}

// searchingAgain times a search of documents that have been searched before, so that each peer's cache is full.
func searchingAgain(word string) preparer {
	return func(s *subject) (sampler, error) {
		folder := filepath.Join(s.work, "many")
		if _, err := os.Stat(folder); err != nil {
			if err := os.CopyFS(folder, os.DirFS(filepath.Join(documentsFolder, "many"))); err != nil {
				return nil, err
			}
		}
		switch s.name {
		case "rga":
			return func() (float64, error) { return millis(timeCommand(s, "rga", word, folder)) }, nil
		case "pdfgrep": // It reads only the PDFs, which are three quarters of the documents.
			argv := []string{"pdfgrep", "--cache", "-r", word, folder}
			return func() (float64, error) { return millis(timeCommand(s, argv...)) }, nil
		}
		search := call{"grep_search", object{"pattern": word, "path": folder}}
		return func() (float64, error) {
			for {
				raw, took, err := s.request("tools/call", object{"name": search.tool, "arguments": search.arguments})
				if err != nil || !strings.Contains(string(raw), word) {
					return 0, errors.Join(err, fmt.Errorf("%.300s", raw))
				}
				if !strings.Contains(string(raw), "not yet searched") {
					return millis(took, nil)
				}
			}
		}, nil
	}
}
