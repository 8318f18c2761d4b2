package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"
)

// Write sends text to a job's input as it is, and then ends the input if asked.
func (s *Service) Write(ctx context.Context, id, input string, end bool) (string, error) {
	j, err := s.find(ctx, id)
	switch {
	case err != nil:
		return "", err
	case isClosed(j.gone):
		return "", fmt.Errorf("job %s has ended; read_job gives its output", id)
	case j.process.Input == nil:
		return "", fmt.Errorf("job %s takes no input, since run_command started it; use run_background", id)
	}
	note := ""
	if !end && !j.command.TTY && !strings.HasSuffix(input, "\n") {
		note = "[sent with no newline, so a program that reads lines is still waiting]\n"
	}
	if j.command.TTY && runtime.GOOS == "windows" {
		input = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(input)
	}
	if err := j.write(ctx, input, end); err != nil {
		return "", err
	}
	number, _ := j.register()
	return note + runningLine(number), nil
}

// write sends input to the job, and gives up waiting after five seconds if the job does not read it.
func (j *job) write(ctx context.Context, input string, end bool) error {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case j.writing <- struct{}{}:
	case <-ctx.Done():
		return errors.New("nothing was sent, because the job has not read its earlier input")
	}
	if end && j.command.TTY {
		// Ctrl-D ends a terminal's input only at the start of a line. Elsewhere it sends the line so far.
		const ctrlD = "\x04"
		if input != "" && !strings.HasSuffix(input, "\n") {
			input += ctrlD
		}
		input += ctrlD
	}
	written := make(chan error, 1)
	go func() {
		_, err := io.WriteString(j.process.Input, input)
		if end && !j.command.TTY {
			j.process.Input.Close()
		}
		<-j.writing
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return errors.New("the job's input is closed")
		}
		return nil
	case <-ctx.Done():
		return errors.New(
			"the job is not reading its input; it will get the rest when it does, so do not send it again",
		)
	}
}

// feed writes all of the command's input, and closes it.
func (j *job) feed(input string) {
	_, _ = io.WriteString(j.process.Input, input) // A command need not read its input.
	j.process.Input.Close()
}
