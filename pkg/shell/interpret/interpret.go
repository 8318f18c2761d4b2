// Package interpret runs a line of bash without bash, so that each command can be checked as it starts.
//
// The line runs in a child process, a second copy of this program, which is fenced
// and stopped as any command is. A program that uses Command calls Serve first in its main.
package interpret

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A line that is refused while it runs prints RefusalMark and the reason, and ends with RefusalCode.
const (
	RefusalMark = "drawbridge refused: "
	RefusalCode = 126
)

const (
	// verb is the argument that makes this program run a line. With staysVerb it also waits for background work.
	verb      = "--interpret"
	staysVerb = "--interpret-and-stay"
	// rulesVariable carries the Rules, as JSON.
	rulesVariable = "DRAWBRIDGE_RULES"
)

// Rules are what a line is held to.
type Rules struct {
	Lists rules.Lists
	// Paths, if set, holds the line's own redirects, globs and tests to this policy.
	Paths *policy.Settings
	// The last InProject of the allowed commands are allowed only in the folder Project.
	Project   string
	InProject int
}

// Command returns the argv and the further environment that run a line. self is where commands find this program.
// source is "-c" and the line, or a file's path.
func Command(self string, limits Rules, source ...string) (argv, env []string, err error) {
	encoded, err := json.Marshal(limits)
	return append([]string{self, verb}, source...), []string{rulesVariable + "=" + string(encoded)}, err
}

// Serve runs the line and then exits, if this process was started by Command. Otherwise it returns at once.
func Serve() {
	if len(os.Args) < 3 || (os.Args[1] != verb && os.Args[1] != staysVerb) {
		return
	}
	code, err := serve(os.Args[1] == staysVerb, os.Args[2:])
	if err != nil {
		fmt.Println("bash:", err)
	}
	os.Exit(code)
}

// serve runs the line in this process, and returns its exit code. With stays, it prints the code on standard error for
// delegate, and then waits for what the line has put in the background.
func serve(stays bool, source []string) (code int, err error) {
	const syntaxError = 2
	line, err := readLine(source)
	if err != nil {
		return 1, err
	}
	file, err := rules.Parse(line)
	if err != nil {
		return syntaxError, err
	}
	if !stays && hasBackground(file) {
		return delegate(source)
	}
	var limits Rules
	decodeErr := json.Unmarshal([]byte(os.Getenv(rulesVariable)), &limits)
	if err := errors.Join(decodeErr, os.Unsetenv(rulesVariable)); err != nil {
		return 1, err
	}
	s := &shell{Rules: limits, initial: expand.ListEnviron(os.Environ()...), refuse: exitRefused}
	code, err = s.run(file, os.Stdin, os.Stdout)
	if err == nil && stays {
		fmt.Fprintln(os.Stderr, code)
		s.awaitBackground()
	}
	return code, err
}

// readLine returns the line of a source, as Command takes one.
func readLine(source []string) (string, error) {
	if len(source) > 1 {
		return source[len(source)-1], nil
	}
	data, err := os.ReadFile(source[0])
	return string(data), err
}

// hasBackground reports whether a line starts anything with &.
func hasBackground(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		if statement, is := node.(*syntax.Stmt); is && statement.Background {
			return true
		}
	}
	return false
}

// delegate leaves the line to a child, which gives its exit code and then stays for what
// it has put in the background. That work is goroutines, which would end with their process.
func delegate(source []string) (code int, err error) {
	child := exec.Command(os.Args[0], append([]string{staysVerb}, source...)...)
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	report, err := child.StderrPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return 1, err
	}
	if _, err := fmt.Fscan(report, &code); err == nil {
		return code, nil
	}
	_, _ = io.Copy(io.Discard, report)
	_ = child.Wait() // The child's exit code is the answer.
	return child.ProcessState.ExitCode(), nil
}

// exitRefused prints a refusal and exits. Only that ends the whole line, which `||` or a subshell would carry on.
func exitRefused(err error) error {
	fmt.Println(RefusalMark + err.Error())
	os.Exit(RefusalCode)
	return err
}
