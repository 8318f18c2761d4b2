package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// relaySuites have a script in Claude Code's place, so that only the relay is timed. No peer has a relay.
func relaySuites() []suite {
	ours := server{
		name:    "Drawbridge",
		command: func(folders []string) []string { return []string{"relay-bridge", folders[0]} },
	}
	working := ours
	working.beside = func(s *subject) ([]string, error) {
		script := filepath.Join(s.home, "claude")
		worker := exec.Command("relay-bridge", "work")
		worker.Env = []string{"HOME=" + s.home, "ALLOWED_PATHS=" + s.work, "CLAUDE_PATH=" + script}
		err := errors.Join(
			os.WriteFile(script, []byte("#!/bin/sh\necho '{\"type\":\"result\",\"subtype\":\"success\"}'\n"), 0o700),
			worker.Start())
		s.others = append(s.others, worker)
		time.Sleep(time.Second)
		return nil, err
	}
	alone := func(sample func(*subject) (float64, error)) preparer {
		return func(s *subject) (sampler, error) {
			if s.client == nil {
				return nil, nil
			}
			return func() (float64, error) { return sample(s) }, nil
		}
	}
	return []suite{
		{name: "relay-bridge", servers: []server{ours, officialMemory(), claudeServe}, rows: startRows()},
		{name: "relay-bridge, with a worker", servers: []server{working, {name: "No peer"}}, rows: []row{
			{name: "Send a job", unit: "ms", samples: 20, prepare: alone(func(s *subject) (float64, error) {
				return millis(s.do(call{"send_to_claude_code", object{"prompt": "go"}}, "triggerId"))
			})},
			{name: "Slowest pick-up of ten", unit: "ms", samples: 1, prepare: alone(slowestPickUp)},
			{name: "Idle worker", unit: "% of a core", samples: 1, prepare: alone(idleShare)},
		}},
	}
}

// slowestPickUp sends ten jobs, and returns the longest that one waited for the worker.
func slowestPickUp(s *subject) (float64, error) {
	var slowest time.Duration
	for range 10 {
		time.Sleep(100*time.Millisecond + rand.N(100*time.Millisecond))
		began := time.Now()
		raw, _, err := s.request("tools/call",
			object{"name": "send_to_claude_code", "arguments": object{"prompt": "go"}})
		var sent struct{ StructuredContent struct{ TriggerID string } }
		if err = errors.Join(err, json.Unmarshal(raw, &sent)); err != nil {
			return 0, err
		}
		name := sent.StructuredContent.TriggerID + ".job.json"
		pending := filepath.Join(s.home, ".drawbridge/relay/mailbox/pending", name)
		for err == nil {
			_, err = os.Stat(pending)
			time.Sleep(time.Millisecond)
		}
		slowest = max(slowest, time.Since(began))
	}
	return millis(slowest, nil)
}

// idleShare returns the percentage of a core that the waiting worker uses. It needs Linux.
func idleShare(s *subject) (float64, error) {
	const span = 3 * time.Second
	used := func() (nanos float64) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.others[0].Process.Pid))
		for _, thread := range threads {
			figures, _ := os.ReadFile(thread)
			first, _, _ := strings.Cut(string(figures), " ")
			own, _ := strconv.ParseFloat(first, 64)
			nanos += own
		}
		return nanos
	}
	before := used()
	time.Sleep(span)
	return 100 * (used() - before) / float64(span), nil
}
