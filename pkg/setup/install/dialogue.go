package install

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

var errUnchanged = errors.New("nothing was changed")

// A Terminal is where Interview talks with the person. Every field must be set.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
	// Bold returns a question as it is to be shown.
	Bold func(text string) string
}

// A dialogue asks questions on a terminal. Once the person has left it, by ending the input or by interrupting, err is
// set and no further question is asked. So a caller may ask several questions and check err once.
type dialogue struct {
	Terminal
	lines       chan string
	interrupted <-chan struct{}
	err         error
	// takesDefaults answers every question with its default.
	takesDefaults bool
}

// newDialogue starts to read the terminal's input. Cancelling ctx interrupts the dialogue.
func newDialogue(ctx context.Context, terminal Terminal) *dialogue {
	d := &dialogue{Terminal: terminal, lines: make(chan string), interrupted: ctx.Done()}
	go func() {
		defer close(d.lines)
		scanner := bufio.NewScanner(terminal.In)
		for scanner.Scan() {
			d.lines <- strings.TrimSpace(scanner.Text())
		}
	}()
	return d
}

// ask repeats a question until accept returns nil for the answer. An empty answer stands for defaultAnswer.
func (d *dialogue) ask(question, defaultAnswer string, accept func(answer string) error) {
	prompt := d.Bold(question) + " "
	if defaultAnswer != "" {
		prompt += "[" + defaultAnswer + "] "
	}
	for d.err == nil {
		fmt.Fprint(d.Out, prompt)
		answer, ok := d.readLine()
		if !ok {
			fmt.Fprintln(d.Out)
			d.err = errUnchanged
			return
		}
		err := accept(cmp.Or(answer, defaultAnswer))
		if err == nil {
			return
		}
		fmt.Fprintln(d.Out, " ", err)
	}
}

// readLine returns the next line that is typed, or false if the person has left.
func (d *dialogue) readLine() (string, bool) {
	if d.takesDefaults {
		fmt.Fprintln(d.Out)
		return "", true
	}
	select {
	case line, ok := <-d.lines:
		return line, ok
	case <-d.interrupted:
		return "", false
	}
}

// confirm asks a question that takes yes or no. It returns false if the person has left.
func (d *dialogue) confirm(question string, defaultYes bool) bool {
	defaultAnswer := "no"
	if defaultYes {
		defaultAnswer = "yes"
	}
	agreed := false
	d.ask(question, defaultAnswer, func(answer string) error {
		switch strings.ToLower(answer) {
		case "y", "yes":
			agreed = true
			return nil
		case "n", "no":
			return nil
		}
		return errors.New("answer yes or no")
	})
	return agreed
}
