package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

func skillsSuites() []suite {
	const many = 5000
	ours := storeServer("Drawbridge", "skills-bridge", 0)
	withMany := func(prepare func(*subject) (sampler, error)) func(*subject) (sampler, error) {
		return func(s *subject) (sampler, error) {
			if _, absent := os.Stat(s.skillsFolder()); absent != nil && s.name == ours.name {
				for i, w := 0, newWriter(1); i < many; i++ {
					folder := filepath.Join(s.skillsFolder(), fmt.Sprint("skill-", i))
					content := fmt.Sprintf(
						"---\ndescription: %s\ntriggers: [%s]\n---\n%s\n",
						w.words(25),
						strings.ReplaceAll(w.words(5), " ", ", "),
						w.words(300),
					)
					if err := errors.Join(
						os.MkdirAll(folder, 0o700),
						os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(content), 0o600),
					); err != nil {
						return nil, err
					}
				}
			}
			return prepare(s)
		}
	}
	rows := startRows()
	rows[0].name, rows[0].prepare = "Start to tool list with 5,000 skills", withMany(rows[0].prepare)
	rows = append(rows, row{"Search among 5,000 skills", "ms", 0, 50, withMany(func(s *subject) (sampler, error) {
		if w := newWriter(2); s.name == ours.name {
			return func() (float64, error) {
				return millis(
					s.do(
						call{
							"find_skills",
							object{"query": "How do I get the " + w.words(4) + " to work with my " + w.words(3) + "?"},
						},
						"skill-",
					),
				)
			}, nil
		}
		return nil, nil
	})})
	return []suite{
		{name: "skills-bridge", servers: []server{ours, officialMemory(), claudeServe}, rows: rows},
		{
			name:    "skills-bridge, code",
			servers: []server{ours, {name: "Starting node"}},
			rows:    []row{{"A small code skill", "ms", 2, 20, runningASkill}},
		},
	}
}

func (s *subject) skillsFolder() string { return filepath.Join(s.home, ".claude", "skills") }

func runningASkill(s *subject) (sampler, error) {
	if s.client == nil {
		return func() (float64, error) {
			began := time.Now()
			err := exec.Command("node", "-e", "0").Run()
			return millis(time.Since(began), err)
		}, nil
	}
	err := os.CopyFS(
		filepath.Join(s.skillsFolder(), "verified", "json-formatter"),
		os.DirFS("examples/skills/json-formatter"),
	)
	signed, signErr := s.verb("sign", "json-formatter")
	_, trustErr := s.verb("trust", regexp.MustCompile(`RW\S+`).FindString(signed))
	return func() (float64, error) {
		return millis(
			s.do(
				call{"apply_skill", object{"skillName": "json-formatter", "args": []string{"minify", "[1, 2]"}}},
				"[1,2]",
			),
		)
	}, errors.Join(err, signErr, trustErr)
}

// findingSkills prints how often the right skill comes first, and how often none is applied when none fits.
func findingSkills(scratch, requestsFile string) error {
	data, err := os.ReadFile(requestsFile)
	s, startErr := newSubject(storeServer("", "skills-bridge", 0), scratch, "")
	if err := errors.Join(err, startErr); err != nil {
		return err
	}
	defer s.close()
	ask := func(tool string, arguments object) (names []string) {
		var reply struct{ Content []struct{ Text string } }
		raw, _, _ := s.request("tools/call", object{"name": tool, "arguments": arguments})
		_ = json.Unmarshal(raw, &reply)
		for _, found := range regexp.MustCompile(`(?:"name":"|^\[skill )([\w-]+)`).FindAllStringSubmatch(reply.Content[0].Text, -1) {
			names = append(names, found[1])
		}
		return names
	}
	var fronts history
	files, _ := filepath.Glob("pkg/skills/library/*/SKILL.md")
	for _, file := range files {
		content, _ := os.ReadFile(file)
		fronts.turns = append(
			fronts.turns,
			filepath.Base(filepath.Dir(file))+" "+strings.Split(string(content), "---\n")[1],
		)
	}
	baseline, err := fronts.inFTS5()
	if err != nil {
		return err
	}
	counts := map[string]float64{}
	count := func(what string, holds bool) { counts[what] += map[bool]float64{true: 1}[holds] }
	for line := range strings.Lines(string(data)) {
		labels, request, isRequest := strings.Cut(strings.TrimSpace(line), "\t")
		if !isRequest {
			continue
		}
		isRight := func(found []string, top int) bool {
			return slices.ContainsFunc(
				found[:min(top, len(found))],
				func(name string) bool { return slices.Contains(strings.Split(labels, ","), strings.Fields(name)[0]) },
			)
		}
		applied := ask("auto_skill_match", object{"request": request})
		if count("none", labels == "none"); labels == "none" {
			count("declined", applied == nil)
			continue
		}
		theirs, _ := baseline(request)
		for _, top := range []int{1, 3} {
			count(fmt.Sprint("ours", top), isRight(ask("find_skills", object{"query": request}), top))
			count(fmt.Sprint("theirs", top), isRight(theirs, top))
		}
		count("fitting", true)
		count("applied", isRight(applied, 1))
		count("misapplied", applied != nil && !isRight(applied, 1))
	}
	share := func(what string) float64 { return 100 * counts[what] / counts["fitting"] }
	fmt.Printf(
		"\n| Finding skills, %.0f requests | Top 1 | Top 3 |\n|---|--:|--:|\n| Drawbridge | %.0f%% | %.0f%% |\n| FTS5 BM25 with Porter stems | %.0f%% | %.0f%% |\n",
		counts["fitting"],
		share("ours1"),
		share("ours3"),
		share("theirs1"),
		share("theirs3"),
	)
	fmt.Printf(
		"\nauto_skill_match applied the right skill for %.0f%% and another for %.0f%%, and declined %.0f of the %.0f requests that none fits.\n",
		share("applied"),
		share("misapplied"),
		counts["declined"],
		counts["none"],
	)
	return nil
}
