package main

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// withModel returns a server that has the embedding model.
func withModel(s server) server {
	s.env = append(s.env, "MODEL_PATH="+os.Getenv("DRAWBRIDGE_TEST_MODEL"))
	return s
}

// A way is how Drawbridge ranks in a row of a table.
type way struct {
	name   string
	server server
}

func waysOf(program string) []way {
	plain := storeServer("", program, 0)
	return []way{{name: "Words", server: plain}, {name: "Words and meaning", server: withModel(plain)}}
}

// meaningSuites time memory-bridge with the model.
func meaningSuites() []suite {
	rows := memoryRows(giveRandomVectors)
	for i := range rows[1:] {
		rows[i+1].target = 1
	}
	versus := suite{
		name:    "memory-bridge with the model",
		servers: []server{withModel(storeServer("Drawbridge", "memory-bridge", 10_000)), officialMemory()},
		rows:    append(startRows(), rows...),
	}
	large := suite{
		name:    "memory-bridge with the model, at 100,000",
		servers: []server{withModel(storeServer("Drawbridge", "memory-bridge", 100_000)), officialMemory()},
	}
	for _, r := range rows[1:] {
		r.target = 0.33
		large.rows = append(large.rows, r)
	}
	resident := row{name: "Memory after those", unit: "MB", samples: 1, prepare: func(s *subject) (sampler, error) {
		return s.residentMB, nil
	}}
	versus.rows, large.rows = append(versus.rows, resident), append(large.rows, resident)
	return []suite{versus, large}
}

// giveRandomVectors stands in for the model's work on a filled store, which would take half an hour. A search takes as
// long whatever the vectors are.
func giveRandomVectors(s *subject) error {
	db, err := sql.Open("sqlite", filepath.Join(s.home, ".drawbridge", "memory.db")+"?_pragma=busy_timeout(30000)")
	if err != nil {
		return err
	}
	_, err = db.Exec(`BEGIN IMMEDIATE;
		INSERT INTO index_vectors (id, vector) SELECT id, randomblob(384) FROM index_unembedded;
		DELETE FROM index_unembedded; COMMIT`)
	return errors.Join(err, db.Close())
}

// findingAmongMany prints how often the right one of many skills comes first. Each turn of the file is a skill.
func findingAmongMany(scratch, path string) error {
	h, err := readHistory(path)
	if err != nil {
		return err
	}
	folder := filepath.Join(scratch, "many-skills")
	var names []string
	for _, turn := range h.turns {
		name, description, _ := strings.Cut(turn, ": ")
		names = append(names, name)
		skill := fmt.Sprintf("---\ndescription: %s\n---\n%[1]s\n", description)
		err = errors.Join(err, putFile(filepath.Join(folder, name, "SKILL.md"), skill))
	}
	if err != nil {
		return err
	}
	fmt.Printf("\n| %d requests among %d skills | Top 1 | Top 3 |\n|---|--:|--:|\n", len(h.questions), len(names))
	for _, w := range waysOf("skills-bridge") {
		w.server.env = append(w.server.env, "SKILLS_PATH="+folder, "ENABLED_SKILLS="+strings.Join(names, ","))
		s, err := newSubject(w.server, scratch, "")
		if err != nil {
			return err
		}
		first, firstThree := 0, 0
		for request, turn := range h.questions {
			for place, name := range s.skillsNamedBy("find_skills", object{"query": request, "limit": 3}) {
				if strings.HasPrefix(turn, name+": ") {
					firstThree++
					if place == 0 {
						first++
					}
				}
			}
		}
		s.stop()
		fmt.Printf("| %s | %d%% | %d%% |\n", w.name, 100*first/len(h.questions), 100*firstThree/len(h.questions))
	}
	return nil
}

// readPerlFAQ returns the paragraphs of the Perl FAQ as turns, each of its questions being for the first paragraph of
// its answer.
func readPerlFAQ() (h history, err error) {
	h.questions = map[string]string{}
	paths, _ := filepath.Glob("/usr/share/perl/*.*.*/pod/perlfaq[1-9].pod")
	question := ""
	for _, path := range paths {
		pod, err := os.ReadFile(path)
		if err != nil {
			return h, err
		}
		for paragraph := range bytes.SplitSeq(pod, []byte("\n\n")) {
			text := strings.Join(strings.Fields(string(paragraph)), " ")
			if heading, isQuestion := strings.CutPrefix(text, "=head2 "); isQuestion {
				question = heading
			}
			// Commands and code are left out, and so are credits, which are short.
			if len(text) < 60 || paragraph[0] == '=' || paragraph[0] == ' ' || paragraph[0] == '\t' {
				continue
			}
			if h.turns = append(h.turns, text); question != "" {
				h.questions[question], question = text, ""
			}
		}
	}
	if h.turns == nil {
		return h, errors.New("the Perl FAQ is missing; install perl-doc")
	}
	return h, nil
}

// awaitIndexing searches until a server no longer says that it is still giving vectors to what has been saved.
func (s *subject) awaitIndexing() error {
	for {
		raw, _, err := s.request("tools/call", object{"name": "search_nodes", "arguments": object{"query": "ready"}})
		if err != nil || !bytes.Contains(raw, []byte("still being indexed")) {
			return err
		}
		time.Sleep(time.Second)
	}
}
