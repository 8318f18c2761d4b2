package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A client is a bare stdio client. Only the write and the wait for the answer's
// line are timed, so its own encoding and decoding count for no server.
type client struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	lastID int

	startToTools time.Duration
	// These two are in bytes.
	toolListSize, instructionsSize int
}

type object = map[string]any

func connect(cmd *exec.Cmd) (*client, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c := &client{cmd: cmd, in: in, out: bufio.NewReaderSize(out, 1<<20)}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	hello := object{
		"protocolVersion": "2025-06-18",
		"capabilities":    object{},
		"clientInfo":      object{"name": "bench", "version": "1"},
	}
	greeting, _, err := c.request("initialize", hello)
	if err == nil {
		c.instructionsSize = len(gjson.GetBytes(greeting, "instructions").Str)
		_, err = io.WriteString(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	}
	var tools json.RawMessage
	if err == nil {
		tools, _, err = c.request("tools/list", object{})
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("%s: %w", cmd.Path, err)
	}
	c.startToTools, c.toolListSize = time.Since(began), len(tools)
	return c, nil
}

func (c *client) close() {
	c.in.Close()
	defer time.AfterFunc(time.Second, func() { _ = c.cmd.Process.Kill() }).Stop()
	_ = c.cmd.Wait() // not every peer exits cleanly
}

func (c *client) request(method string, params object) (result json.RawMessage, took time.Duration, err error) {
	c.lastID++
	line, err := json.Marshal(object{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params})
	if err != nil {
		return nil, 0, err
	}
	line = append(line, '\n')
	began := time.Now()
	if _, err := c.in.Write(line); err != nil {
		return nil, 0, err
	}
	for {
		answer, err := c.out.ReadBytes('\n')
		took = time.Since(began)
		if err != nil {
			return nil, 0, err
		}
		var message struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
		}
		if json.Unmarshal(answer, &message) != nil || message.ID != c.lastID || message.Method != "" {
			continue
		}
		if message.Error != nil {
			return nil, 0, errors.New(string(message.Error))
		}
		return message.Result, took, nil
	}
}

// A call is one tool call in one server's own words.
type call struct {
	tool      string
	arguments object
}

// do fails if the tool does, or if its answer lacks the wanted text.
func (c *client) do(call call, wanted string) (time.Duration, error) {
	raw, took, err := c.request("tools/call", object{"name": call.tool, "arguments": call.arguments})
	if err != nil {
		return 0, err
	}
	var result struct{ IsError bool }
	if err := json.Unmarshal(raw, &result); err != nil || result.IsError || !strings.Contains(string(raw), wanted) {
		return 0, fmt.Errorf("%s answered %.300s", call.tool, raw)
	}
	return took, nil
}

// residentMB is the memory of the server's process and its descendants.
func (c *client) residentMB() (float64, error) {
	table, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,rss=").Output()
	if err != nil {
		return 0, err
	}
	var sum func(pid string) int
	sum = func(pid string) (kilobytes int) {
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); fields[0] == pid {
				own, _ := strconv.Atoi(fields[2])
				kilobytes += own
			} else if fields[1] == pid {
				kilobytes += sum(fields[0])
			}
		}
		return kilobytes
	}
	return float64(sum(strconv.Itoa(c.cmd.Process.Pid))) / 1024, nil
}
