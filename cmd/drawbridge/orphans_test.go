package main

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// eachSignal runs a test for each way in which another process can end one.
func eachSignal(t *testing.T, test func(t *testing.T, signal os.Signal)) {
	t.Helper()
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
		if runtime.GOOS != "windows" || signal == os.Kill {
			t.Run(signal.String(), func(t *testing.T) { test(t, signal) })
		}
	}
}

// endsWithAllThatItStarted signals a command that runs.
func endsWithAllThatItStarted(t *testing.T, cmd *exec.Cmd, signal os.Signal) {
	t.Helper()
	started := testkit.Descendants(cmd.Process.Pid)
	testkit.Check(t, cmd.Process.Signal(signal))
	_, _ = cmd.Process.Wait() // it reports the signal
	testkit.AllEnd(t, started)
}

func TestAKilledDashboardLeavesNoProcess(t *testing.T) {
	eachSignal(t, func(t *testing.T, signal os.Signal) {
		t.Helper()
		cmd := newPerson(t).command(filepath.Join(built, "drawbridge"), "compliance", "dashboard")
		output, err := cmd.StdoutPipe()
		testkit.Check(t, err)
		defer output.Close()
		testkit.Check(t, cmd.Start())
		address := ""
		for lines := bufio.NewScanner(output); address == "" && lines.Scan(); {
			address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(lines.Text())
		}
		testkit.Contains(t, address, "127.0.0.1")
		endsWithAllThatItStarted(t, cmd, signal)
		testkit.Eventually(t, "the closing of its port", func() bool {
			connection, err := net.Dial("tcp", address)
			if err == nil {
				connection.Close()
			}
			return err != nil
		})
	})
}

func (p *person) awaitFile(path string) {
	p.T.Helper()
	testkit.Eventually(p.T, path, func() bool {
		_, err := os.Stat(p.Path(path))
		return err == nil
	})
}

func TestAKilledDoctorLeavesNoServer(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	eachSignal(t, func(t *testing.T, signal os.Signal) {
		t.Helper()
		p := newPerson(t)
		hangs := entry("/bin/sh", "-c", `sleep 300 & echo > "$0"; wait`, p.Path("began"))
		file := p.Write("servers.json", config(object{"hangs": hangs}))
		cmd := p.command(filepath.Join(built, "drawbridge"), "doctor", "--config", file)
		testkit.Check(t, cmd.Start())
		p.awaitFile("began")
		endsWithAllThatItStarted(t, cmd, signal)
	})
}

func TestAKilledGatewayLeavesNoBridgeJobOrPlugin(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	eachSignal(t, func(t *testing.T, signal os.Signal) {
		t.Helper()
		p := newPerson(t)
		p.pluginWithTools("echo")
		cmd := p.own(nil, "serve", "--bridges", "shell,plugins")
		in, _ := shakeHands(t, cmd)
		_, err := in.Write([]byte(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":` +
			`{"name":"run_background","arguments":{"command":"sleep 300 & echo > began; wait"}}}` + "\n"))
		testkit.Check(t, err)
		p.awaitFile("began")
		endsWithAllThatItStarted(t, cmd, signal)
	})
}

func TestAKilledCallLeavesNoCommand(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	cmd := p.own(nil, "call", "run_command", `{"command": "sleep 300 & echo > began; wait"}`)
	testkit.Check(t, cmd.Start())
	p.awaitFile("began")
	endsWithAllThatItStarted(t, cmd, os.Kill)
}
