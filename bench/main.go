// Bench times Drawbridge and its peers side by side, and prints a table of ratios. Start it with bench/run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A suite compares one bridge, its first server, with its peers.
type suite struct {
	name    string
	servers []server
	rows    []row
}

// A row is one measurement, of which less is better.
type row struct {
	name, unit string
	// target is the least that the best peer's figure, divided by ours, should be. Zero is none.
	target float64
	// Each server takes this many samples in each of the rounds.
	samples int
	prepare preparer
}

// A preparer sets a subject up for a row. It returns a nil sampler if the subject's server cannot do what is measured.
type preparer func(*subject) (sampler, error)

// A sampler takes one sample.
type sampler func() (float64, error)

// The servers take turns, so that a busy moment on the machine falls on all of them.
const rounds = 5

func main() {
	only := flag.String("only", "", "run only the rows whose suite or name matches this regular expression")
	goroot := flag.String("goroot", "", "Go's installation, whose source is the large tree")
	history := flag.String("history", "bench/testdata/conversation.txt,bench/testdata/facts.txt,perlfaq",
		"the histories and questions on which to measure recall")
	requests := flag.String("requests", "bench/testdata/requests-held-out.txt",
		"the requests on which to measure finding skills")
	flag.Parse()
	filter, err := regexp.Compile("(?i)" + *only)
	if err == nil {
		err = run(filter, filepath.Join(*goroot, "src"), *history, *requests)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(only *regexp.Regexp, goSource, history, requests string) error {
	scratch, err := os.MkdirTemp("", "drawbridge-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	suites := slices.Concat(
		[]suite{filesystemSuite()},
		documentSuites(),
		shellSuites(),
		undoSuites(),
		networkSuites(),
		installSuites(),
		searchSuites(),
		[]suite{mapSuite()},
		memorySuites(),
		meaningSuites(),
		taskSuites(),
		postgresSuites(),
		skillsSuites(),
		complianceSuites(),
		relaySuites(),
		appSuites(),
		gatewaySuites(),
		[]suite{floorSuite()},
	)
	for _, s := range suites {
		s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return !only.MatchString(s.name + " " + r.name) })
		if len(s.rows) == 0 {
			continue
		}
		if err := s.run(scratch, goSource); err != nil {
			return err
		}
	}
	if only.MatchString("recall") {
		err = recall(scratch, history)
	}
	if err == nil && only.MatchString("finding skills") {
		err = errors.Join(findingSkills(scratch, requests), findingAmongMany(scratch, "bench/testdata/tools.txt"))
	}
	if err == nil && only.MatchString("coding") {
		err = codingTasks(scratch)
	}
	if err == nil && only.MatchString("console") {
		err = timeConsole(scratch)
	}
	if err == nil && only.MatchString("every tool") {
		err = everyTool(scratch, goSource)
	}
	if err == nil && only.MatchString("gateway load") {
		err = gatewayLoad(scratch)
	}
	return err
}

// run starts the suite's servers, and prints its table.
func (s suite) run(scratch, goSource string) error {
	var subjects []*subject
	heading := []string{s.name}
	for _, srv := range s.servers {
		sub, err := newSubject(srv, scratch, goSource)
		if err != nil {
			return err
		}
		defer sub.stop()
		subjects, heading = append(subjects, sub), append(heading, srv.name)
	}
	heading = append(heading, "Best peer ÷ ours", "Target")
	fmt.Printf("\n| %s |\n|---%s|\n", strings.Join(heading, " | "), strings.Repeat("|--:", len(heading)-1))
	for _, r := range s.rows {
		medians, err := r.measure(subjects)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Printf("| %s |\n", strings.Join(r.cells(medians), " | "))
	}
	return nil
}

// measure returns each subject's median, or infinity if it cannot do this. A first round warms them up.
func (r row) measure(subjects []*subject) ([]float64, error) {
	samplers, taken := make([]sampler, len(subjects)), make([][]float64, len(subjects))
	for i, sub := range subjects {
		var err error
		if samplers[i], err = r.prepare(sub); err != nil {
			return nil, fmt.Errorf("%s: %w", sub.name, err)
		}
	}
	for round := range rounds + 1 {
		for i, sample := range samplers {
			for n := 0; sample != nil && n < r.samples; n++ {
				value, err := sample()
				if err != nil {
					return nil, fmt.Errorf("%s: %w", subjects[i].name, err)
				}
				if round > 0 {
					taken[i] = append(taken[i], value)
				}
			}
		}
	}
	medians := make([]float64, len(subjects))
	for i, values := range taken {
		medians[i] = math.Inf(1)
		if len(values) > 0 {
			medians[i] = median(values)
		}
	}
	return medians, nil
}

// median returns the middle one of some values, of which there must be at least one.
func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// cells returns the row of the table: the medians, the ratio to the best peer, and the verdict.
func (r row) cells(medians []float64) []string {
	cells := []string{r.name + ", " + r.unit}
	for _, value := range medians {
		cells = append(cells, figure(value))
	}
	if len(medians) == 1 { // The suite has no peer.
		return append(cells, "", "")
	}
	ratio, verdict := slices.Min(medians[1:])/medians[0], ""
	if r.target > 0 {
		verdict = fmt.Sprintf("%g, met", r.target)
		if ratio < r.target {
			verdict = fmt.Sprintf("%g, **missed**", r.target)
		}
	}
	return append(cells, figure(ratio), verdict)
}

// figure shows a value with three digits, and infinity as an empty cell.
func figure(value float64) string {
	switch {
	case math.IsInf(value, 1):
		return ""
	case value >= 100:
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
