package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	loadClients     = 100
	loadTime        = time.Minute
	callsPerSession = 50
)

// A loadTarget is a gateway that serves HTTP, and the count of the requests that have been sent to it.
type loadTarget struct {
	process            *exec.Cmd
	url, token         string
	http               *http.Client
	requests, failures atomic.Int64
}

// gatewayLoad has many clients read a file over HTTP, each as fast as it can, and prints the gateway's memory.
func gatewayLoad(scratch string) error {
	s, err := newSubject(server{}, scratch, "")
	if err != nil {
		return err
	}
	defer s.stop()
	content := strings.Repeat("a line of text\n", 340)
	if err := os.WriteFile(filepath.Join(s.work, "a.txt"), []byte(content), 0o600); err != nil {
		return err
	}
	target, err := startLoadTarget(s)
	if err != nil {
		return err
	}

	end := time.Now().Add(loadTime)
	var clients sync.WaitGroup
	for range loadClients {
		clients.Go(func() {
			for time.Now().Before(end) {
				target.runSession()
			}
		})
	}
	var sizes []string
	for range 6 {
		time.Sleep(loadTime / 6)
		size, _ := (&client{cmd: target.process}).residentMB()
		sizes = append(sizes, figure(size))
	}
	clients.Wait()
	fmt.Printf("\nGateway over HTTP: %d requests, %d failures; MB with its children, every 10 s: %s\n",
		target.requests.Load(), target.failures.Load(), strings.Join(sizes, ", "))
	return nil
}

// startLoadTarget makes a token, and starts a gateway that ends with the subject.
func startLoadTarget(s *subject) (*loadTarget, error) {
	env := []string{"HOME=" + s.home, "LOG_LEVEL=off"}
	create := exec.Command("drawbridge", "token", "create")
	create.Env = env
	token, err := create.Output()
	if err != nil {
		return nil, err
	}
	serve := exec.Command("drawbridge", "serve", s.work, "--http", "0", "--rate", "100000")
	serve.Env = env
	stderr, err := serve.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := serve.Start(); err != nil {
		return nil, err
	}
	s.others = append(s.others, serve)
	announcement, err := bufio.NewReader(stderr).ReadString('\n')
	return &loadTarget{
		process: serve,
		url:     strings.TrimSpace(strings.TrimPrefix(announcement, "Listening on")),
		token:   strings.TrimSpace(string(token)),
		http:    &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: loadClients}},
	}, err
}

// runSession opens a session, reads the file many times, and ends the session.
func (t *loadTarget) runSession() {
	const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	const read = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":` +
		`{"name":"read_file","arguments":{"path":"a.txt"}}}`
	session := t.send(http.MethodPost, "", initialize, "drawbridge")
	for i := range callsPerSession {
		t.send(http.MethodPost, session, fmt.Sprintf(read, i+1), "a line of text")
	}
	t.send(http.MethodDelete, session, "", "")
}

// send makes one request, counts it as failed unless the answer holds the wanted text, and returns its session's id.
func (t *loadTarget) send(method, session, body, wanted string) string {
	request, _ := http.NewRequest(method, t.url, strings.NewReader(body))
	request.Header = http.Header{
		"Authorization":  {"Bearer " + t.token},
		"Content-Type":   {"application/json"},
		"Mcp-Session-Id": {session},
	}
	t.requests.Add(1)
	response, err := t.http.Do(request)
	if err != nil {
		t.failures.Add(1)
		return ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || !strings.Contains(string(answer), wanted) {
		t.failures.Add(1)
	}
	return response.Header.Get("Mcp-Session-Id")
}
