package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A server is a program under test, and how to ask it for each job. A job that it has no tool for is nil.
type server struct {
	name    string
	command func(folders []string) []string
	env     []string
	// size is how many records its store starts with.
	size int
	// beside starts what the server attaches to, and returns more arguments for it.
	beside func(*subject) ([]string, error)

	read  func(path string) call
	tail  func(path string, lines int) call
	write func(path, content string) call
	edit  func(path, old, replacement string) call
	glob  func(folder, pattern string) call
	run   func(line string) call
}

func writeFile(path, content string) call {
	return call{"write_file", object{"path": path, "content": content}}
}

func readFile(path string) call { return call{"read_file", object{"path": path}} }

func readLast(path string, lines int) call {
	return call{"read_file", object{"path": path, "offset": -lines}}
}

func editFile(path, old, replacement string) call {
	return call{"edit_file", object{"path": path, "edits": []object{{"oldText": old, "newText": replacement}}}}
}

var filesystemBridge = server{
	name:    "Drawbridge",
	command: func(folders []string) []string { return append([]string{"filesystem-bridge"}, folders...) },
	env:     []string{"READ_ONLY=false"},
	read:    readFile, tail: readLast, write: writeFile, edit: editFile,
	glob: func(folder, pattern string) call {
		return call{"glob_search", object{"path": folder, "pattern": pattern}}
	},
}

func shellBridge(sandbox string) server {
	return server{
		name:    "Drawbridge",
		command: func(folders []string) []string { return append([]string{"shell-bridge"}, folders...) },
		env:     []string{"READ_ONLY=false", "SANDBOX=" + sandbox},
		run:     func(line string) call { return call{"run_command", object{"command": line}} },
	}
}

var officialFilesystem = server{
	name:    "Official",
	command: func(folders []string) []string { return append([]string{"mcp-server-filesystem"}, folders...) },
	read:    func(path string) call { return call{"read_text_file", object{"path": path}} },
	tail:    func(path string, lines int) call { return call{"read_text_file", object{"path": path, "tail": lines}} },
	write:   writeFile, edit: editFile,
	glob: func(folder, pattern string) call {
		return call{"search_files", object{"path": folder, "pattern": pattern}}
	},
}

var desktopCommander = server{
	name:    "Desktop Commander",
	command: func([]string) []string { return []string{"desktop-commander", "--no-onboarding"} },
	env:     []string{"DESKTOP_COMMANDER_DISABLE_TELEMETRY=1"},
	read:    readFile, tail: readLast,
	write: func(path, content string) call {
		return call{"write_file", object{"path": path, "content": content, "mode": "rewrite"}}
	},
	edit: func(path, old, replacement string) call {
		return call{"edit_block", object{"file_path": path, "old_string": old, "new_string": replacement}}
	},
	run: func(line string) call {
		return call{"start_process", object{"command": line, "timeout_ms": 30_000, "shell": "/bin/bash"}}
	},
}

var claudeServe = server{
	name:    "claude mcp serve",
	command: func([]string) []string { return []string{"claude", "mcp", "serve"} },
	env:     []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
	read:    func(path string) call { return call{"Read", object{"file_path": path}} },
	write:   func(path, content string) call { return call{"Write", object{"file_path": path, "content": content}} },
	edit: func(path, old, replacement string) call {
		return call{"Edit", object{"file_path": path, "old_string": old, "new_string": replacement}}
	},
	run: func(line string) call { return call{"Bash", object{"command": line}} },
}

// A subject is a server with a home and a work folder of its own.
type subject struct {
	server
	*client
	home, work, goSource string
	arguments            []string
	others               []*exec.Cmd
}

func (s *subject) stop() {
	if s.client != nil {
		s.close()
	}
	for _, cmd := range s.others {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	}
}

func newSubject(s server, scratch, goSource string) (*subject, error) {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return nil, err
	}
	sub := &subject{server: s, home: filepath.Join(dir, "home"), work: filepath.Join(dir, "work"), goSource: goSource}
	for _, folder := range []string{sub.home, sub.work} {
		if err := os.Mkdir(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if s.beside != nil {
		sub.arguments, err = s.beside(sub)
	}
	if s.command != nil && err == nil {
		sub.client, err = sub.start()
	}
	return sub, err
}

func (s *subject) memoryFile() string { return filepath.Join(s.home, "memory.jsonl") }

// verb runs one of our bridge's verbs on its store.
func (s *subject) verb(args ...string) (string, error) {
	cmd := exec.Command(s.command(nil)[0], args...)
	cmd.Env = []string{"HOME=" + s.home}
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}

func (s *subject) start() (*client, error) {
	argv := append(s.command([]string{s.work, s.goSource}), s.arguments...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.work, append(
		[]string{"HOME=" + s.home, "MEMORY_FILE_PATH=" + s.memoryFile(), "PATH=" + os.Getenv("PATH")},
		s.env...)
	return connect(cmd)
}
