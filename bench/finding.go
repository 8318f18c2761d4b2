package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A skillTally counts the outcomes of the requests for a skill.
type skillTally struct {
	// fitting is the number of requests that some skill fits, and unfitting that of the others.
	fitting, unfitting int
	// ours and baseline count, for the first 1 and the first 3 results, how often a right skill was among them.
	ours, baseline map[int]int
	// These count what auto_skill_match did.
	applied, misapplied, declined int
}

// findingSkills prints how often the right skill comes first, and how often none is applied when none fits.
// Each line of the file has the right skills' names, or "none", then a tab and the request.
func findingSkills(scratch, requestsFile string) error {
	data, err := os.ReadFile(requestsFile)
	if err != nil {
		return err
	}
	baseline, err := builtInSkills().inFTS5()
	if err != nil {
		return err
	}
	for _, w := range waysOf("skills-bridge") {
		s, err := newSubject(w.server, scratch, "")
		if err != nil {
			return err
		}
		tally := skillTally{ours: map[int]int{}, baseline: map[int]int{}}
		for line := range strings.Lines(string(data)) {
			if labels, request, isRequest := strings.Cut(strings.TrimSpace(line), "\t"); isRequest {
				tally.add(s, baseline, strings.Split(labels, ","), request)
			}
		}
		s.stop()
		tally.print(w.name)
	}
	return nil
}

// builtInSkills returns each built-in skill's name and front matter as a turn, for the baseline to search.
func builtInSkills() history {
	var skills history
	files, _ := filepath.Glob("pkg/skills/library/*/SKILL.md")
	for _, file := range files {
		content, _ := os.ReadFile(file)
		frontMatter := strings.Split(string(content), "---\n")[1]
		skills.turns = append(skills.turns, filepath.Base(filepath.Dir(file))+" "+frontMatter)
	}
	return skills
}

var skillName = regexp.MustCompile(`(?:"name":"|^\[skill )([\w-]+)`)

// skillsNamedBy calls a tool, and returns the names of the skills in its reply, in order.
func (s *subject) skillsNamedBy(tool string, arguments object) (names []string) {
	var reply struct{ Content []struct{ Text string } }
	raw, _, _ := s.request("tools/call", object{"name": tool, "arguments": arguments})
	_ = json.Unmarshal(raw, &reply)
	for _, found := range skillName.FindAllStringSubmatch(reply.Content[0].Text, -1) {
		names = append(names, found[1])
	}
	return names
}

// add puts one request to our server and to the baseline.
func (t *skillTally) add(s *subject, baseline finder, rightSkills []string, request string) {
	applied := s.skillsNamedBy("auto_skill_match", object{"request": request})
	if rightSkills[0] == "none" {
		t.unfitting++
		if applied == nil {
			t.declined++
		}
		return
	}
	isRight := func(result string) bool { return slices.Contains(rightSkills, strings.Fields(result)[0]) }
	t.fitting++
	if applied != nil && isRight(applied[0]) {
		t.applied++
	} else if applied != nil {
		t.misapplied++
	}
	ours := s.skillsNamedBy("find_skills", object{"query": request})
	theirs, _ := baseline(request)
	for _, top := range []int{1, 3} {
		if slices.ContainsFunc(ours[:min(top, len(ours))], isRight) {
			t.ours[top]++
		}
		if slices.ContainsFunc(theirs[:min(top, len(theirs))], isRight) {
			t.baseline[top]++
		}
	}
}

func (t *skillTally) print(way string) {
	percent := func(count int) float64 { return 100 * float64(count) / float64(t.fitting) }
	fmt.Printf("\n| Finding skills, %d requests | Top 1 | Top 3 |\n|---|--:|--:|\n", t.fitting)
	fmt.Printf("| %s | %.0f%% | %.0f%% |\n", way, percent(t.ours[1]), percent(t.ours[3]))
	fmt.Printf("| FTS5 BM25 with Porter stems | %.0f%% | %.0f%% |\n", percent(t.baseline[1]), percent(t.baseline[3]))
	fmt.Printf("\nauto_skill_match applied the right skill for %.0f%% and another for %.0f%%, ",
		percent(t.applied), percent(t.misapplied))
	fmt.Printf("and declined %d of the %d requests that none fits.\n", t.declined, t.unfitting)
}
