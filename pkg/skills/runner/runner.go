// Package runner is the inside of drawbridge-runner: it bundles one skill's code with esbuild and runs it in QuickJS.
//
// Start at Serve. prelude.js gives the script its globals, which reach the outside only through session.hostCall.
// Package engine is the other end of the conversation. Only drawbridge-runner may import this package, since the
// bundler and the JavaScript engine would make a bridge large and slow to start.
package runner

import (
	_ "embed" // for prelude.js
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"modernc.org/quickjs"

	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
)

//go:embed prelude.js
var prelude string

// A session is the conversation with the bridge about one job.
type session struct {
	in   *json.Decoder
	out  *json.Encoder
	exit func(code int)
}

// Serve reads one wire.Job from in, runs it, and writes wire.Messages to out. It calls exit after the last message, or
// when the bridge has gone. That function must not return, since nothing else stops a script that is still running.
func Serve(in io.Reader, out io.Writer, exit func(code int)) {
	s := &session{in: json.NewDecoder(in), out: json.NewEncoder(out), exit: exit}
	job, err := s.readJob()
	if err == nil {
		err = s.run(job)
	}
	if thrown, is := errors.AsType[*quickjs.Error](err); is {
		err = fmt.Errorf("%w\n%s", err, thrown.Stack)
	}
	s.finish(wire.Message{Error: fmt.Sprint(err)})
}

// readJob returns the job with its bundle. If the job came without one, the bridge is sent the new bundle to keep.
func (s *session) readJob() (job wire.Job, err error) {
	if err := s.in.Decode(&job); err != nil {
		return job, err
	}
	if job.Bundle != "" {
		return job, nil
	}
	job.Bundle, err = bundle(job.Files, job.Entry)
	if err != nil {
		return job, err
	}
	return job, s.out.Encode(wire.Message{Bundle: job.Bundle})
}

// finish sends the last message and exits.
func (s *session) finish(last wire.Message) {
	last.Done = true
	_ = s.out.Encode(last) // If the bridge has gone, there is no one to tell.
	s.exit(0)
}

// run runs the job's bundle. It returns only with a failure, since a script ends by calling the host's "finish".
func (s *session) run(job wire.Job) error {
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(uintptr(job.Memory))
	if err := vm.RegisterHostFunc("host", s.hostCall); err != nil {
		return err
	}
	if _, err := vm.Eval(prelude, quickjs.EvalGlobal); err != nil {
		return err
	}
	args, _ := json.Marshal(append([]string{}, job.Args...)) // Strings always encode, and no arguments must be [].
	start := fmt.Sprintf("drawbridgeStart(async () => {%s\n}, %s)", job.Bundle, args)
	if _, err := vm.Eval(start, quickjs.EvalGlobal); err != nil {
		return err
	}
	for {
		ran, err := vm.ExecutePendingJobs()
		if err == nil && ran == 0 {
			_, err = vm.Eval("drawbridgeIdle()", quickjs.EvalGlobal)
		}
		if err != nil {
			return err
		}
	}
}

// hostCall is the function that prelude.js calls as host(verb, argument). The argument and any result are strings.
func (s *session) hostCall(args []any) (any, error) {
	args = append(args, nil, nil) // A missing argument is undefined in JavaScript, and no error.
	argument, _ := args[1].(string)
	switch args[0] {
	case "finish":
		s.finish(wire.Message{Result: argument})
		return nil, nil
	case "fail":
		s.finish(wire.Message{Error: argument + "\n"})
		return nil, nil
	case "log":
		return nil, s.out.Encode(wire.Message{Log: argument})
	case "sleep":
		pause, err := time.ParseDuration(argument + "ms")
		time.Sleep(pause)
		return nil, err
	case "url":
		return parseURL(argument)
	case "read":
		return s.ask(wire.Message{Read: &argument}), nil
	default: // "fetch"
		var request wire.Request
		if err := json.Unmarshal([]byte(argument), &request); err != nil {
			return nil, err
		}
		return s.ask(wire.Message{Fetch: &request}), nil
	}
}

// ask sends a question to the bridge, and returns the JSON of its wire.Answer.
func (s *session) ask(question wire.Message) string {
	var answer json.RawMessage
	if s.out.Encode(question) != nil || s.in.Decode(&answer) != nil {
		s.exit(1)
	}
	return string(answer)
}
