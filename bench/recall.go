package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // for FTS5, the baseline
)

// A history file has a line for each turn. After a turn, each line that starts with "? " is a question that it
// answers. "#" starts a comment.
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
			h.turns = append(h.turns, line)
		}
	}
	return h, err
}

// A finder returns the turns that it ranks highest.
type finder func(question string) ([]string, error)

// recall prints how often the turn that answers a question is among the first few.
func recall(scratch, path string) error {
	h, err := readHistory(path)
	if err != nil {
		return err
	}
	fmt.Printf("\n| Recall, %d questions over %d turns | Top 1 | Top 5 | Top 10 |\n|---|--:|--:|--:|\n",
		len(h.questions), len(h.turns))
	ours := storeServer("", "memory-bridge", 0)
	for _, way := range []struct {
		name string
		make func() (finder, error)
	}{
		{"Drawbridge, an entity for each turn", func() (finder, error) { return h.inServer(ours, scratch, 1) }},
		{"Drawbridge, an entity for 20 turns", func() (finder, error) { return h.inServer(ours, scratch, 20) }},
		{"FTS5 BM25 with Porter stems", h.inFTS5},
		{"Official", func() (finder, error) { return h.inServer(officialMemory(), scratch, 1) }},
	} {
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
