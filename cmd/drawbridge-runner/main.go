// Drawbridge-runner bundles and runs one skill's code for skills-bridge, which it talks to on its standard streams.
package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"modernc.org/quickjs"

	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
)

//go:embed prelude.js
var prelude string

var in, out = json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)

func main() {
	var job wire.Job
	err := in.Decode(&job)
	if err == nil && job.Bundle == "" {
		if job.Bundle, err = bundle(job.Files, job.Entry); err == nil {
			err = out.Encode(wire.Message{Bundle: job.Bundle})
		}
	}
	if err == nil {
		err = run(job)
	}
	if thrown, is := errors.AsType[*quickjs.Error](err); is {
		err = fmt.Errorf("%w\n%s", err, thrown.Stack)
	}
	finish(wire.Message{Error: fmt.Sprint(err)})
}

func finish(last wire.Message) {
	last.Done = true
	_ = out.Encode(last) // if the bridge has gone, there is no one to tell
	os.Exit(0)
}

// run returns only with a failure. The script's own end comes through the host's "finish".
func run(job wire.Job) error {
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(uintptr(job.Memory))
	if err := vm.RegisterHostFunc("host", host); err != nil {
		return err
	}
	args, _ := json.Marshal(append([]string{}, job.Args...))
	if _, err := vm.Eval(prelude, quickjs.EvalGlobal); err != nil {
		return err
	}
	if _, err := vm.Eval(
		fmt.Sprintf("drawbridgeStart(async () => {%s\n}, %s)", job.Bundle, args),
		quickjs.EvalGlobal,
	); err != nil {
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

// host takes a verb and a string, and gives a string.
func host(args []any) (any, error) {
	args = append(args, nil, nil)
	argument, _ := args[1].(string)
	var question wire.Message
	switch args[0] {
	case "finish":
		finish(wire.Message{Result: argument})
	case "fail":
		finish(wire.Message{Error: argument + "\n"})
	case "log":
		return nil, out.Encode(wire.Message{Log: argument})
	case "sleep":
		pause, err := time.ParseDuration(argument + "ms")
		time.Sleep(pause)
		return nil, err
	case "url":
		return parseURL(argument)
	case "read":
		question.Read = &argument
	default:
		question.Fetch = &wire.Request{}
		if err := json.Unmarshal([]byte(argument), question.Fetch); err != nil {
			return nil, err
		}
	}
	var answer json.RawMessage
	if out.Encode(question) != nil || in.Decode(&answer) != nil {
		os.Exit(1)
	}
	return string(answer), nil
}
