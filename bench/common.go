package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// putFile writes a file, and makes its folders.
func putFile(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}

// millis makes a sample of a timed call.
func millis(took time.Duration, err error) (float64, error) { return took.Seconds() * 1000, err }

// startRows are the same for every bridge.
func startRows() []row {
	fresh := func(measure func(*client) (float64, error)) preparer {
		return func(s *subject) (sampler, error) {
			return func() (float64, error) {
				c, err := s.start()
				if err != nil {
					return 0, err
				}
				defer c.close()
				return measure(c)
			}, nil
		}
	}
	return []row{
		{
			name: "Start to tool list", unit: "ms", target: 5, samples: 2,
			prepare: fresh(func(c *client) (float64, error) { return millis(c.startToTools, nil) }),
		},
		{
			name: "Idle memory", unit: "MB", target: 4, samples: 1,
			prepare: fresh(func(c *client) (float64, error) {
				time.Sleep(300 * time.Millisecond)
				return c.residentMB()
			}),
		},
	}
}

func toolListRow(target float64) row {
	return row{
		name: "`tools/list`", unit: "bytes", target: target, samples: 1,
		prepare: func(s *subject) (sampler, error) {
			return func() (float64, error) { return float64(s.toolListSize), nil }, nil
		},
	}
}
