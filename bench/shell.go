package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

// shellSuites has one suite for each of the system's fences. The peers run unconfined.
func shellSuites() (suites []suite) {
	for _, sandbox := range map[string][]string{"linux": {"bwrap", "landlock"}, "darwin": {"seatbelt"}}[runtime.GOOS] {
		suites = append(suites, suite{
			name:    "shell-bridge, " + sandbox,
			servers: []server{shellBridge(sandbox), desktopCommander, claudeServe},
			rows: append(
				startRows(),
				row{
					name: "Memory after a command", unit: "MB", samples: 1,
					prepare: afterFirstCommand(func(c *client, _ time.Duration) (float64, error) {
						return c.residentMB()
					}),
				},
				row{name: "First command", unit: "ms", target: 0.5, samples: 3, prepare: afterFirstCommand(
					func(_ *client, took time.Duration) (float64, error) { return millis(took, nil) })},
				toolListRow(2),
				row{
					name: "`/bin/echo hi`", unit: "ms", target: 3, samples: 100,
					prepare: running("/bin/echo hi", `hi`),
				},
				row{name: "`echo $((6 * 7))`", unit: "ms", samples: 50, prepare: running("echo $((6 * 7))", `42`)},
				row{
					name: "A pipeline of three", unit: "ms", target: 2, samples: 50,
					prepare: running("seq 500 | sort -rn | head -1", `500`),
				},
				row{
					name: "`seq 500000`, 3.4 MB of output", unit: "ms", samples: 3,
					prepare: running("seq 500000", `1234`),
				},
				row{
					name: "`/bin/echo hi`, 150,000 folders allowed", unit: "ms", target: 3, samples: 100,
					prepare: amongManyFolders(running("/bin/echo hi", `hi`)),
				},
				row{
					name: "First command, 150,000 folders allowed", unit: "ms", target: 0.5, samples: 3,
					prepare: amongManyFolders(afterFirstCommand(
						func(_ *client, took time.Duration) (float64, error) { return millis(took, nil) })),
				},
			),
		})
	}
	return suites
}

func running(line, wanted string) preparer {
	return func(s *subject) (sampler, error) {
		return func() (float64, error) { return millis(s.do(s.run(line), wanted)) }, nil
	}
}

// amongManyFolders fills the work folder of our own bridge, and starts that again. The peers never look at theirs.
func amongManyFolders(prepare preparer) preparer {
	const outer, inner = 500, 300
	return func(s *subject) (_ sampler, err error) {
		if s.name != "Drawbridge" {
			return prepare(s)
		}
		for i := range outer * inner {
			if err := os.MkdirAll(filepath.Join(s.work, strconv.Itoa(i/inner), strconv.Itoa(i)), 0o700); err != nil {
				return nil, err
			}
		}
		s.close()
		if s.client, err = s.start(); err != nil {
			return nil, err
		}
		return prepare(s)
	}
}

func afterFirstCommand(measure func(*client, time.Duration) (float64, error)) preparer {
	return func(s *subject) (sampler, error) {
		return func() (float64, error) {
			c, err := s.start()
			if err != nil {
				return 0, err
			}
			defer c.close()
			took, err := c.do(s.run("/bin/echo $((6 * 7))"), "42")
			if err != nil {
				return 0, err
			}
			return measure(c, took)
		}, nil
	}
}
