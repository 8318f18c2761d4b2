package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// actVerb makes the test binary a program that changes files, so that the same lines run on every system.
const actVerb = "--act"

// serveActs carries out the acts on the command line and exits, if this process was started for that. Each is three
// words. One that fails is passed over, as a line's next command runs after a failure.
func serveActs() {
	if len(os.Args) < 2 || os.Args[1] != actVerb {
		return
	}
	for words := os.Args[2:]; len(words) >= 3; words = words[3:] {
		_ = act(words[0], words[1], words[2])
	}
	os.Exit(0)
}

func act(verb, path, other string) error {
	switch verb {
	case "write":
		return os.WriteFile(path, []byte(other), 0o666)
	case "append":
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(other)
		return errors.Join(err, file.Close())
	case "truncate":
		return os.Truncate(path, int64(len(other)))
	case "mmap":
		return changeThroughMap(path)
	case "rename":
		return os.Rename(path, other)
	case "exchange":
		return exchange(path, other)
	case "link":
		return os.Link(path, other)
	case "symlink":
		return os.Symlink(other, path)
	case "chmod":
		mode, _ := strconv.ParseUint(other, 8, 32)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			mode |= 0o500 // The test must be able to look inside afterwards.
		}
		return os.Chmod(path, fs.FileMode(mode))
	case "mkdir":
		return os.MkdirAll(path, 0o777)
	case "remove":
		return os.RemoveAll(path)
	case "wait":
		time.Sleep(time.Hour)
	case "flip":
		flipPaths(path, other)
	}
	return nil
}

// A lineMaker draws command lines that change a small tree, so that they often meet what earlier ones have left.
type lineMaker struct {
	*rand.Rand
	self string
}

func (m lineMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m lineMaker) path() string {
	return m.pick("", "", "a/", "a/", "b/", "a/b/", "c/", "b/a/") + m.pick("a", "b", "c", "f", "f", "g", "g", "é%20")
}

// line returns a few commands: programs of the system's where it has them, and acts of the test binary.
func (m lineMaker) line() string {
	var commands []string
	for range 1 + m.IntN(3) {
		if runtime.GOOS != "windows" && m.IntN(2) == 0 {
			commands = append(commands, m.systemCommand())
		}
		command := "'" + m.self + "' " + actVerb
		for range 1 + m.IntN(8) {
			command += " " + m.act()
		}
		commands = append(commands, command)
	}
	return strings.Join(commands, "; ")
}

func (m lineMaker) systemCommand() string {
	format := m.pick("rm -rf %s", "mv %s %s", "cp -a %s %s", "echo new > %s", "echo more >> %s", ": > %s",
		"sed -i.bak s/e/E/ %s", "ln -f %s %s", "chmod -R u+x %s", "touch %s", "mkdir -p %s")
	paths := []any{m.path(), m.path()}
	return fmt.Sprintf(format, paths[:strings.Count(format, "%s")]...) + " 2>/dev/null"
}

func (m lineMaker) act() string {
	verb := m.pick("write", "write", "append", "truncate", "mmap", "rename", "rename", "rename", "exchange", "link",
		"symlink", "chmod", "mkdir", "remove")
	other := strings.Repeat(m.pick("x", "y"), 1+m.IntN(9))
	switch verb {
	case "rename", "exchange", "link":
		other = m.path()
	case "symlink":
		other = m.pick("f", "g", "a", "missing")
	case "chmod":
		other = m.pick("600", "644", "755", "444")
	}
	return verb + " " + m.path() + " " + other
}
