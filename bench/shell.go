package main

import (
	"runtime"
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
					"Memory after a command",
					"MB",
					0,
					1,
					afterFirstCommand(func(c *client, _ time.Duration) (float64, error) { return c.residentMB() }),
				},
				row{
					"First command",
					"ms",
					0,
					1,
					afterFirstCommand(
						func(_ *client, took time.Duration) (float64, error) { return millis(took, nil) },
					),
				},
				toolListRow(2),
				row{"`/bin/echo hi`", "ms", 2, 100, running("/bin/echo hi", `hi`)},
				row{"`echo $((6 * 7))`", "ms", 0, 50, running("echo $((6 * 7))", `42`)},
				row{"A pipeline of three", "ms", 0, 50, running("seq 500 | sort -rn | head -1", `500`)},
				row{"`seq 500000`, 3.4 MB of output", "ms", 0, 3, running("seq 500000", `1234`)},
			),
		})
	}
	return suites
}

func running(line, wanted string) func(*subject) (sampler, error) {
	return func(s *subject) (sampler, error) {
		return func() (float64, error) { return millis(s.do(s.run(line), wanted)) }, nil
	}
}

func afterFirstCommand(measure func(*client, time.Duration) (float64, error)) func(*subject) (sampler, error) {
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
