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

// A tour makes the calls in testdata/tour.txt, on inputs of one size.
type tour struct {
	*subject
	clients map[string]*client
	// text fills {text} in a step, id is the latest that a reply had and fills {id}, and round fills {n}.
	text, id string
	round    int
}

var (
	interfaces = []string{"stdio", "gateway", "call"}
	idInReply  = regexp.MustCompile(`(?:"(?:id|triggerId)\\?":\\?"?|\[job )(\w+)`)
)

// everyTool prints the median of each call through each interface, on a usual input and on ten times that.
func everyTool(scratch, goSource string) error {
	script, err := os.ReadFile("bench/testdata/tour.txt")
	steps := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(script)), "\n"),
		func(line string) bool { return line[0] == '#' })
	cells := make([][]string, len(steps))
	for _, scale := range []int{1, 10} {
		t, unready := newTour(scratch, goSource, scale)
		if err = errors.Join(err, unready); err != nil {
			return err
		}
		for _, way := range interfaces {
			taken := make([][]float64, len(steps))
			for range rounds {
				t.round++
				for i, step := range steps {
					if took, err := t.take(way, step); err != nil {
						return fmt.Errorf("%.60s through %s: %w", step, way, err)
					} else if took > 0 {
						taken[i] = append(taken[i], took.Seconds()*1000)
					}
				}
			}
			for i := range steps {
				if taken[i] == nil {
					cells[i] = append(cells[i], "")
				} else {
					cells[i] = append(cells[i], figure(median(taken[i])))
				}
			}
			for _, c := range t.clients {
				c.close()
			}
			clear(t.clients)
		}
	}
	fmt.Println("\n| ms | stdio | Gateway | Command line | Ten times: stdio | Gateway | Command line |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	for i, step := range steps {
		name, _, _ := strings.Cut(step[strings.IndexByte(step, ' ')+1:], " {")
		fmt.Printf("| %s | %s |\n", name, strings.Join(cells[i], " | "))
	}
	return nil
}

// newTour makes a tour's input. For each step of scale, that has a copy of Go's encoding packages, 100 KB of file,
// 1,000 tasks, 1,000 entities and 50 skills.
func newTour(scratch, goSource string, scale int) (*tour, error) {
	s, err := newSubject(server{}, scratch, goSource)
	if err != nil {
		return nil, err
	}
	quoted, _ := json.Marshal(codeOfSize(2, 10_000*scale))
	t, w := &tour{subject: s, clients: map[string]*client{}, text: strings.Trim(string(quoted), `"`)}, newWriter(3)
	put := func(path, content string) {
		err = errors.Join(err, putFile(path, content))
	}
	put(filepath.Join(s.work, "large.go"), codeOfSize(1, 100_000*scale))
	put(filepath.Join(s.home, ".drawbridge", "config.yaml"),
		fmt.Sprintf("allowedPaths: [%q]\nreadOnly: false\n", s.work))
	var tasks, entities strings.Builder
	for i := range 1000 * scale {
		fmt.Fprintf(&tasks, `{"id":%d,"title":%q}`+"\n", i+1, w.words(6))
		fmt.Fprintf(&entities, `{"type":"entity","name":"thing%d","entityType":"note","observations":[%q]}`+"\n", i,
			w.words(9))
		if i%20 == 0 {
			put(filepath.Join(s.skillsFolder(), fmt.Sprint("skill-", i/20), "SKILL.md"),
				fmt.Sprintf("---\ndescription: %s\n---\n%s\n", w.words(20), w.words(300)))
		}
		if i < scale {
			err = errors.Join(err,
				os.CopyFS(filepath.Join(s.work, fmt.Sprint("p", i)), os.DirFS(filepath.Join(goSource, "encoding"))))
		}
	}
	for store, lines := range map[string]string{"task": tasks.String(), "memory": entities.String()} {
		_, _, failure := t.run(lines, store, "import", "-")
		err = errors.Join(err, failure)
	}
	return t, err
}

// command has only Drawbridge and the system on its PATH, so that no outside scanner or language server is timed.
func (t *tour) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = t.work, []string{"HOME=" + t.home, "PATH=" + filepath.Dir(cmd.Path) + ":/usr/bin:/bin"}
	return cmd
}

func (t *tour) run(input string, args ...string) (reply []byte, took time.Duration, err error) {
	cmd := t.command(append([]string{"drawbridge"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	began := time.Now()
	if reply, err = cmd.CombinedOutput(); err != nil {
		err = fmt.Errorf("%w: %.500s", err, reply)
	}
	return reply, time.Since(began), err
}

// take makes one step's call through an interface, and returns its time: zero if the interface has no such step.
func (t *tour) take(way, step string) (took time.Duration, err error) {
	step, isStateful := strings.CutSuffix(step, " stateful")
	step = strings.NewReplacer("{n}", fmt.Sprint(t.round), "{id}", t.id, "{text}", t.text).Replace(step)
	var reply []byte
	switch parts := strings.SplitN(step, " ", 3); {
	case parts[0] == "$" && way == "call":
		_, took, err = t.run("", strings.Fields(step)[1:]...)
	case parts[0] == "$", isStateful && way == "call":
	case way == "call":
		reply, took, err = t.run(parts[2], "call", parts[1], "-")
	default:
		argv := map[string][]string{"stdio": {parts[0] + "-bridge"}, "gateway": {"drawbridge", "serve"}}[way]
		if t.clients[argv[0]] == nil {
			if t.clients[argv[0]], err = connect(t.command(argv...)); err != nil {
				return 0, err
			}
		}
		reply, took, err = t.clients[argv[0]].request("tools/call",
			object{"name": parts[1], "arguments": json.RawMessage(parts[2])})
		if strings.Contains(string(reply), `"isError":true`) {
			err = fmt.Errorf("%.500s", reply)
		}
	}
	if found := idInReply.FindSubmatch(reply); found != nil {
		t.id = string(found[1])
	}
	return took, err
}
