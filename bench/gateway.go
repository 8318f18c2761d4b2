package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func gatewaySuites() []suite {
	gateway, direct := filesystemBridge, filesystemBridge
	gateway.command = func(folders []string) []string { return append([]string{"drawbridge", "serve"}, folders...) }
	direct.name = "Without the gateway"
	start := startRows()
	start[0].target, start[1].target = 1, 0
	calls := slices.DeleteFunc(filesystemSuite().rows, func(r row) bool {
		return !strings.HasPrefix(r.name, "Read") && !strings.HasSuffix(r.name, "over a file")
	})
	for i := range calls {
		calls[i].target = 0
	}
	return []suite{
		{name: "gateway, nine bridges", servers: []server{gateway, officialFilesystem, claudeServe}, rows: start},
		{name: "gateway, calls", servers: []server{gateway, direct}, rows: calls},
	}
}

// gatewayLoad has 100 clients read a file over HTTP for a minute, each as fast as it can and in a new session every 50 calls.
func gatewayLoad(scratch string) error {
	const clients, span = 100, time.Minute
	s, err := newSubject(server{}, scratch, "")
	if err != nil {
		return err
	}
	defer s.stop()
	creating, serving := exec.Command(
		"drawbridge",
		"token",
		"create",
	), exec.Command(
		"drawbridge",
		"serve",
		s.work,
		"--http",
		"0",
		"--rate",
		"100000",
	)
	creating.Env = []string{"HOME=" + s.home, "LOG_LEVEL=off"}
	serving.Env = creating.Env
	token, err := creating.Output()
	said, pipeErr := serving.StderrPipe()
	if err = errors.Join(
		err,
		pipeErr,
		os.WriteFile(filepath.Join(s.work, "a.txt"), []byte(strings.Repeat("a line of text\n", 340)), 0o600),
		serving.Start(),
	); err != nil {
		return err
	}
	s.others = append(s.others, serving)
	line, _ := bufio.NewReader(said).ReadString('\n')
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	var calls, failures atomic.Int64
	send := func(method, session, body, wanted string) string {
		request, _ := http.NewRequest(
			method,
			strings.TrimSpace(strings.TrimPrefix(line, "Listening on")),
			strings.NewReader(body),
		)
		request.Header = http.Header{
			"Authorization":  {"Bearer " + strings.TrimSpace(string(token))},
			"Content-Type":   {"application/json"},
			"Mcp-Session-Id": {session},
		}
		response, err := web.Do(request)
		if calls.Add(1); err != nil {
			failures.Add(1)
			return ""
		}
		defer response.Body.Close()
		if answer, _ := io.ReadAll(
			response.Body,
		); response.StatusCode != http.StatusOK ||
			!strings.Contains(string(answer), wanted) {
			failures.Add(1)
		}
		return response.Header.Get("Mcp-Session-Id")
	}
	var all sync.WaitGroup
	for end, i := time.Now().Add(span), 0; i < clients; i++ {
		all.Go(func() {
			for time.Now().Before(end) {
				session := send(
					"POST",
					"",
					`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`,
					"drawbridge",
				)
				for id := range 50 {
					send(
						"POST",
						session,
						fmt.Sprintf(
							`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"a.txt"}}}`,
							id+1,
						),
						"a line of text",
					)
				}
				send("DELETE", session, "", "")
			}
		})
	}
	var sizes []string
	for range 6 {
		time.Sleep(span / 6)
		size, _ := (&client{cmd: serving}).residentMB()
		sizes = append(sizes, figure(size))
	}
	all.Wait()
	fmt.Printf(
		"\nGateway over HTTP: %d requests, %d failures; MB with its children, every 10 s: %s\n",
		calls.Load(),
		failures.Load(),
		strings.Join(sizes, ", "),
	)
	return nil
}
