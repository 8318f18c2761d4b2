package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
)

func storeServer(name, program string, size int) server {
	return server{name: name, size: size, command: func([]string) []string { return []string{program} }}
}

// A writer makes up words, which come as often as in a language: the nth about 1/n as often as the first.
type writer struct {
	*rand.Rand
	ranks *rand.Zipf
}

func newWriter(seed uint64) writer {
	random := rand.New(rand.NewPCG(seed, 1))
	return writer{random, rand.NewZipf(random, 1.05, 20, 30_000)}
}

func (w writer) words(count int) string {
	const consonants, vowels = "bdfgklmnprtvz", "aiou"
	words := make([]string, count)
	for i := range words {
		for n := w.ranks.Uint64() + 3000; n > 0; n /= uint64(len(consonants) * len(vowels)) {
			consonant := consonants[n%uint64(len(consonants))]
			vowel := vowels[n/uint64(len(consonants))%uint64(len(vowels))]
			words[i] += string([]byte{consonant, vowel})
		}
	}
	return strings.Join(words, " ")
}

// A callMaker returns the next call of a row, and the text that its answer must hold.
type callMaker func(w writer, s *subject) (next call, wanted string)

// filled returns a function that makes preparers. The first of those to meet a subject fills its store with the
// records that line returns, and then does more to it, unless then is nil.
func filled(then func(*subject) error, line func(w writer, i int) []object) func(callMaker) preparer {
	var done sync.Map
	return func(next callMaker) preparer {
		return func(s *subject) (_ sampler, err error) {
			if _, already := done.LoadOrStore(s, true); !already {
				var file bytes.Buffer
				for i, w := 0, newWriter(1); i < s.size; i++ {
					for _, record := range line(w, i) {
						_ = json.NewEncoder(&file).Encode(record)
					}
				}
				if err = os.WriteFile(s.memoryFile(), file.Bytes(), 0o600); err == nil && s.name != "Official" {
					_, err = s.verb("import", s.memoryFile())
					if err == nil && then != nil {
						err = then(s)
					}
				}
			}
			w := newWriter(2)
			return func() (float64, error) { return millis(s.do(next(w, s))) }, err
		}
	}
}

// againstPeerAndSize returns a suite against the peers, and one of our store against itself at a tenth of the size.
func againstPeerAndSize(program string, peers []server, rows []row) []suite {
	small := storeServer("Drawbridge", program, 10_000)
	growth := suite{name: program + ", growth", servers: []server{storeServer("At 100,000", program, 100_000), small}}
	growth.servers[1].name = "At 10,000"
	for _, r := range rows {
		r.target = 0.33
		growth.rows = append(growth.rows, r)
	}
	versus := suite{name: program, servers: append([]server{small}, peers...), rows: startRows()}
	if program == "memory-bridge" {
		versus.rows = append(versus.rows, rows...)
	}
	return []suite{versus, growth}
}

func officialMemory() server { return storeServer("Official", "mcp-server-memory", 10_000) }

func memorySuites() []suite {
	return againstPeerAndSize("memory-bridge", []server{officialMemory()}, memoryRows(nil))
}

// memoryRows returns a row for a save, and then those for searches. afterFilling is as for filled.
func memoryRows(afterFilling func(*subject) error) []row {
	name := func(i int) string { return fmt.Sprint("thing", i) }
	timed := filled(afterFilling, func(w writer, i int) []object {
		return []object{
			{"type": "entity", "name": name(i), "entityType": "note", "observations": []string{w.words(8), w.words(8)}},
			{"type": "relation", "from": name(i), "to": name(w.IntN(i + 1)), "relationType": "knows"},
		}
	})
	searching := func(query func(writer, *subject) string) preparer {
		return timed(func(w writer, s *subject) (call, string) {
			return call{"search_nodes", object{"query": query(w, s)}}, "entities"
		})
	}
	return []row{
		{
			name: "Save an entity", unit: "ms", target: 10, samples: 30,
			prepare: timed(func(w writer, _ *subject) (call, string) {
				fresh := name(w.Int())
				entity := object{"name": fresh, "entityType": "note", "observations": []string{w.words(8), w.words(8)}}
				return call{"create_entities", object{"entities": []object{entity}}}, fresh
			}),
		},
		{
			name: "Search for a name", unit: "ms", target: 10, samples: 30,
			prepare: searching(func(w writer, s *subject) string { return name(w.IntN(s.size)) }),
		},
		{
			name: "Search for a word", unit: "ms", target: 10, samples: 30,
			prepare: searching(func(w writer, _ *subject) string { return w.words(1) }),
		},
		{
			name: "Search with a question", unit: "ms", target: 10, samples: 30,
			prepare: searching(func(w writer, _ *subject) string {
				return "What did " + w.words(2) + " do with the " + w.words(2) + "?"
			}),
		},
	}
}

func taskSuites() []suite {
	return againstPeerAndSize("task-bridge", []server{officialMemory(), claudeServe}, taskRows(nil))
}

// taskRows returns rows for creating, claiming and finding. afterFilling is as for filled.
func taskRows(afterFilling func(*subject) error) []row {
	timed := filled(afterFilling, func(w writer, i int) []object {
		task := object{
			"id":          i + 1,
			"title":       w.words(5),
			"description": w.words(20),
			"project":     fmt.Sprint("p", i%10),
			"priority":    fmt.Sprint(w.IntN(4)),
		}
		if i%4 == 0 {
			task["status"] = "completed"
		}
		if i > 0 {
			task["dependsOn"] = []int{1 + w.IntN(i), 1 + w.IntN(i)}
		}
		return []object{task}
	})
	return []row{
		{
			name: "Create", unit: "ms", samples: 50,
			prepare: timed(func(w writer, s *subject) (call, string) {
				return call{
					"create_task",
					object{
						"title":       w.words(5),
						"description": w.words(20),
						"dependsOn":   []int{1 + w.IntN(s.size), 1 + w.IntN(s.size)},
					},
				}, "pending"
			}),
		},
		{name: "Claim", unit: "ms", samples: 30, prepare: timed(func(writer, *subject) (call, string) {
			return call{"claim_task", object{"assignee": "bench"}}, "in_progress"
		})},
		{
			name: "List ready", unit: "ms", samples: 50,
			prepare: timed(func(writer, *subject) (call, string) {
				return call{"list_tasks", object{"ready": true}}, "nextOffset"
			}),
		},
		{
			name: "Search", unit: "ms", samples: 50,
			prepare: timed(func(w writer, _ *subject) (call, string) {
				return call{"list_tasks", object{"query": w.words(1)}}, "total"
			}),
		},
		{
			name: "Search among the pending", unit: "ms", samples: 50,
			prepare: timed(func(w writer, _ *subject) (call, string) {
				return call{"list_tasks", object{"query": w.words(1), "status": "pending"}}, "total"
			}),
		},
		{
			name: "Search in a project", unit: "ms", samples: 50,
			prepare: timed(func(w writer, _ *subject) (call, string) {
				return call{"list_tasks", object{"query": w.words(1), "project": "p3"}}, "total"
			}),
		},
	}
}
