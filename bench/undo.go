package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// undoSuites measure what it costs that a command can be undone: with a listener against the same line run bare, and
// with snapshots against a hidden git repository.
func undoSuites() (suites []suite) {
	const buildTarget, treeTarget = 1 / 1.15, 1 / 2.5
	goBuild := "GOFLAGS=-buildvcs=false GOMODCACHE=" + goSetting(
		"GOMODCACHE",
	) + " go build -o built/ ./cmd/search-bridge"
	repository, _ := os.Getwd()
	for _, sandbox := range map[string][]string{"linux": {"bwrap", "landlock"}}[runtime.GOOS] {
		ours := shellBridge(sandbox)
		ours.env = append(ours.env, "UNDO_MAX_SIZE=20GB", "GOMODCACHE="+goSetting("GOMODCACHE"),
			"READ_ONLY_PATHS="+os.Getenv("BENCH_PYTHON"))
		suites = append(suites, suite{
			name: "undo of commands, " + sandbox, servers: []server{ours, {name: "Bare"}},
			rows: []row{
				work{
					name: "Unpack Go's source", target: treeTarget,
					setUp: packGoSource, before: "rm -rf src", line: "tar xf go.tar --no-same-owner", says: "added]",
				}.row(),
				work{
					name: "`rm -rf` of Go's source", target: treeTarget,
					setUp: packGoSource, before: "rm -rf src; tar xf go.tar --no-same-owner; sync",
					line: "rm -rf src", says: "removed]",
				}.row(),
				work{
					name: "`rm -rf` of it just after unpacking", target: treeTarget,
					setUp: packGoSource, before: "rm -rf src; tar xf go.tar --no-same-owner",
					line: "rm -rf src", says: "removed]",
				}.row(),
				work{
					name: "`go build` of Drawbridge after an edit", target: buildTarget,
					setUp:  "mkdir go && git -C '" + repository + "' archive HEAD | tar x -C go",
					before: "echo \"const edited$RANDOM$RANDOM = 1\" >> go/pkg/search/search.go",
					line:   "cd go && " + goBuild, says: "[change",
				}.row(),
				work{
					name: "`pytest` of toolz", target: buildTarget,
					setUp:  `mkdir py && cp -r "$BENCH_PYTHON"/lib/python3.12/site-packages/toolz py`,
					before: "find py -name __pycache__ -prune -exec rm -r {} +",
					line:   "cd py && " + os.Getenv("BENCH_PYTHON") + "/bin/python -m pytest -q toolz", says: "passed",
				}.row(),
				work{
					name: "`npm ci` of ESLint, webpack and TypeScript", target: buildTarget,
					setUp: `cp -r "$BENCH_NPM_PROJECT" js`,
					line:  "cd js && npm ci --offline --cache cache --ignore-scripts --no-audit", says: "packages",
				}.row(),
			},
		})
	}
	return append(suites, suite{
		name: "undo of commands, snapshots", servers: []server{shellBridge("off"), {name: "Hidden git repository"}},
		rows: []row{
			{name: "The first command in Go's source", unit: "ms", target: 2, samples: 1, prepare: inGoSource(true)},
			{name: "A later command", unit: "ms", target: 2, samples: 10, prepare: inGoSource(false)},
		},
	})
}

const packGoSource = `[ -e go.tar ] || tar cf go.tar --mode=u+w -C "$GO_SOURCE/.." src`

func goSetting(name string) string {
	value, _ := exec.Command("go", "env", name).Output()
	return strings.TrimSpace(string(value))
}

// A work is a line to time. setUp runs once and before runs ahead of each sample, both bare and untimed.
type work struct {
	name, setUp, before, line string
	// says is in our bridge's reply.
	says   string
	target float64
}

func (w work) row() row {
	prepare := func(s *subject) (sampler, error) {
		_, err := s.bare(w.setUp)
		return func() (float64, error) {
			if _, err := s.bare(w.before); err != nil {
				return 0, err
			}
			if s.client == nil {
				return millis(s.bare(w.line))
			}
			return millis(s.runToEnd(w.line, w.says))
		}, err
	}
	return row{name: w.name, unit: "ms", target: math.Round(w.target*100) / 100, samples: 1, prepare: prepare}
}

// runToEnd times a line in our bridge. The first build, which fills the cache, is not counted and may become a job.
func (s *subject) runToEnd(line, says string) (time.Duration, error) {
	took, err := s.do(s.run(line), says)
	for err != nil && strings.Contains(err.Error(), " running]") {
		_, err = s.do(call{"read_job", object{"jobId": 1, "wait": 30_000}}, "[exit 0]")
	}
	return took, err
}

// bare times a line of bash in the subject's folder, with no bridge.
func (s *subject) bare(line string) (time.Duration, error) {
	cmd := exec.Command("bash", "--norc", "-c", line)
	cmd.Dir, cmd.Env = s.work, append(os.Environ(), "GO_SOURCE="+s.goSource)
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w: %.300s", line, err, output)
	}
	return time.Since(began), nil
}

// inGoSource times a command that changes one file in a copy of Go's source, with all that it takes to know and undo
// that: for git, a snapshot before and one after. With isFirst, nothing is left of earlier snapshots.
func inGoSource(isFirst bool) preparer {
	const edit = "echo >> src/README.vendor"
	const git = "git --git-dir=../home/hidden --work-tree=."
	const snapshot = git + " add -A && " + git + " write-tree"
	return func(s *subject) (sampler, error) {
		_, err := s.bare("git init -q --bare ../home/hidden; [ -e src ] || { " + packGoSource +
			" && tar xf go.tar && rm go.tar && sleep 1; }")
		return func() (float64, error) {
			if isFirst {
				forget := "rm -rf ../home/hidden ../home/.drawbridge/snapshots && " +
					"git init -q --bare ../home/hidden && sync"
				if _, err := s.bare(forget); err != nil {
					return 0, err
				}
			}
			if s.client != nil {
				return millis(s.do(s.run(edit), "1 changed"))
			}
			return millis(s.bare(snapshot + " && " + edit + " && " + snapshot))
		}, err
	}
}
