package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// withManySkills returns a preparer that first gives our server 5,000 made-up skills, unless it has them.
func withManySkills(prepare preparer) preparer {
	return func(s *subject) (sampler, error) {
		if _, err := os.Stat(s.skillsFolder()); err == nil || s.name != "Drawbridge" {
			return prepare(s)
		}
		w := newWriter(1)
		for i := range 5000 {
			description := w.words(25)
			triggers := strings.ReplaceAll(w.words(5), " ", ", ")
			content := fmt.Sprintf("---\ndescription: %s\ntriggers: [%s]\n---\n%s\n",
				description, triggers, w.words(300))
			path := filepath.Join(s.skillsFolder(), fmt.Sprint("skill-", i), "SKILL.md")
			if err := putFile(path, content); err != nil {
				return nil, err
			}
		}
		return prepare(s)
	}
}

func searchingSkills(s *subject) (sampler, error) {
	if s.name != "Drawbridge" {
		return nil, nil
	}
	w := newWriter(2)
	return func() (float64, error) {
		question := "How do I get the " + w.words(4) + " to work with my " + w.words(3) + "?"
		return millis(s.do(call{"find_skills", object{"query": question}}, "skill-"))
	}, nil
}

func skillsSuites() []suite {
	ours := storeServer("Drawbridge", "skills-bridge", 0)
	rows := startRows()
	rows[0].name = "Start to tool list with 5,000 skills"
	rows[0].prepare = withManySkills(rows[0].prepare)
	rows = append(rows, row{
		name: "Search among 5,000 skills", unit: "ms", samples: 50,
		prepare: withManySkills(searchingSkills),
	})
	return []suite{
		{name: "skills-bridge", servers: []server{ours, officialMemory(), claudeServe}, rows: rows},
		{
			name:    "skills-bridge, code",
			servers: []server{ours, {name: "Starting node"}},
			rows:    []row{{name: "A small code skill", unit: "ms", target: 2, samples: 20, prepare: runningASkill}},
		},
	}
}

func (s *subject) skillsFolder() string { return filepath.Join(s.home, ".claude", "skills") }

// runningASkill times a signed code skill, or for the peer only the start of Node.
func runningASkill(s *subject) (sampler, error) {
	if s.client == nil {
		return func() (float64, error) {
			began := time.Now()
			err := exec.Command("node", "-e", "0").Run()
			return millis(time.Since(began), err)
		}, nil
	}
	err := os.CopyFS(filepath.Join(s.skillsFolder(), "verified", "json-formatter"),
		os.DirFS("examples/skills/json-formatter"))
	signed, signErr := s.verb("sign", "json-formatter")
	_, trustErr := s.verb("trust", regexp.MustCompile(`RW\S+`).FindString(signed))
	minify := call{"apply_skill", object{"skillName": "json-formatter", "args": []string{"minify", "[1, 2]"}}}
	return func() (float64, error) { return millis(s.do(minify, "[1,2]")) }, errors.Join(err, signErr, trustErr)
}
