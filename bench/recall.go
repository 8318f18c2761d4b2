package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // for FTS5, the baseline
)

// A history file has a line for each turn. After a turn, each line that starts with "? " is a question that it
// answers. "#" starts a comment. A line with {a|b} stands for one with each choice.
type history struct {
	turns     []string
	questions map[string]string // to the turn
}

func readHistory(path string) (h history, err error) {
	data, err := os.ReadFile(path)
	h.questions = map[string]string{}
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if question, asks := strings.CutPrefix(line, "? "); asks && h.turns != nil {
			h.questions[question] = h.turns[len(h.turns)-1]
		} else if line != "" && line[0] != '#' {
			h.turns = append(h.turns, expandChoices(line)...)
		}
	}
	return h, err
}

func expandChoices(line string) (lines []string) {
	before, rest, hasChoices := strings.Cut(line, "{")
	choices, after, _ := strings.Cut(rest, "}")
	if !hasChoices || !strings.Contains(choices, "|") {
		return []string{line}
	}
	for choice := range strings.SplitSeq(choices, "|") {
		lines = append(lines, expandChoices(before+choice+after)...)
	}
	return lines
}

// A finder returns the turns that it ranks highest.
type finder func(question string) ([]string, error)

// recall measures the history in each of some files, with commas between them. The word perlfaq stands for the Perl
// FAQ.
func recall(scratch, paths string) error {
	for path := range strings.SplitSeq(paths, ",") {
		h, err := readHistory(path)
		if path == "perlfaq" {
			h, err = readPerlFAQ()
		}
		if err == nil {
			err = h.printRecall(scratch, filepath.Base(path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// printRecall prints how often the turn that answers a question is among the first few.
func (h history) printRecall(scratch, name string) error {
	fmt.Printf("\n| Recall in %s, %d questions over %d turns | Top 1 | Top 5 | Top 10 |\n|---|--:|--:|--:|\n",
		name, len(h.questions), len(h.turns))
	type contender struct {
		name string
		make func() (finder, error)
	}
	var contenders []contender
	for _, w := range waysOf("memory-bridge") {
		for _, turns := range []int{1, 20} {
			contenders = append(contenders, contender{
				name: fmt.Sprintf("%s, an entity for each %d", w.name, turns),
				make: func() (finder, error) { return h.inServer(w.server, scratch, turns) },
			})
		}
	}
	for _, way := range append(contenders,
		contender{"FTS5 BM25 with Porter stems", h.inFTS5},
		contender{"Official", func() (finder, error) { return h.inServer(officialMemory(), scratch, 1) }},
	) {
		find, err := way.make()
		hits := map[int]int{}
		for question, answer := range h.questions {
			var found []string
			if err == nil {
				found, err = find(question)
			}
			for _, top := range []int{1, 5, 10} {
				if slices.Contains(found[:min(top, len(found))], answer) {
					hits[top]++
				}
			}
		}
		if err != nil {
			return err
		}
		share := func(top int) float64 { return 100 * float64(hits[top]) / float64(len(h.questions)) }
		fmt.Printf("| %s | %.0f%% | %.0f%% | %.0f%% |\n", way.name, share(1), share(5), share(10))
	}
	return nil
}

// inServer counts the observations in the order in which a reply has them. The server ends with this program.
func (h history) inServer(srv server, scratch string, turnsPerEntity int) (finder, error) {
	s, err := newSubject(srv, scratch, "")
	if err != nil {
		return nil, err
	}
	var entities []object
	for turns := range slices.Chunk(h.turns, turnsPerEntity) {
		entities = append(entities,
			object{"name": fmt.Sprint("t", len(entities)), "entityType": "chat", "observations": turns})
	}
	_, err = s.do(call{"create_entities", object{"entities": entities}}, "entities")
	if err == nil {
		err = s.awaitIndexing()
	}
	return func(question string) (turns []string, err error) {
		var reply struct {
			StructuredContent struct {
				Entities []struct{ Observations []string }
			}
		}
		raw, _, err := s.request("tools/call", object{"name": "search_nodes", "arguments": object{"query": question}})
		if err == nil {
			err = json.Unmarshal(raw, &reply)
		}
		for _, e := range reply.StructuredContent.Entities {
			turns = append(turns, e.Observations...)
		}
		return turns, err
	}, err
}

// inFTS5 returns the baseline: SQLite's own full-text search, for any of a question's words.
func (h history) inFTS5() (finder, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	list, _ := json.Marshal(h.turns)
	if _, err = db.Exec("CREATE VIRTUAL TABLE turns USING fts5(text, tokenize='porter unicode61')"); err == nil {
		_, err = db.Exec("INSERT INTO turns SELECT value FROM json_each(?)", string(list))
	}
	return func(question string) (turns []string, err error) {
		var found string
		anyWord := `"` + strings.Join(regexp.MustCompile(`[\pL\pN]+`).FindAllString(question, -1), `" OR "`) + `"`
		const best = "SELECT json_group_array(text) FROM " +
			"(SELECT text FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT 10)"
		if err = db.QueryRow(best, anyWord).Scan(&found); err == nil {
			err = json.Unmarshal([]byte(found), &turns)
		}
		return turns, err
	}, err
}
