package main

import "time"

func millis(took time.Duration, err error) (float64, error) { return took.Seconds() * 1000, err }

// startRows are the same for every bridge.
func startRows() []row {
	fresh := func(measure func(*client) (float64, error)) func(*subject) (sampler, error) {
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
			"Start to tool list",
			"ms",
			5,
			2,
			fresh(func(c *client) (float64, error) { return millis(c.startToTools, nil) }),
		},
		{"Idle memory", "MB", 4, 1, fresh(func(c *client) (float64, error) {
			time.Sleep(300 * time.Millisecond)
			return c.residentMB()
		})},
	}
}

func toolListRow(target float64) row {
	return row{"`tools/list`", "bytes", target, 1, func(s *subject) (sampler, error) {
		return func() (float64, error) { return float64(s.toolListSize), nil }, nil
	}}
}
