package main

import (
	"errors"
	"os"
	"os/exec"

	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// handOver runs a program in this one's place, and returns its exit code as the error. The program ends if this
// process is killed. What it starts is its own affair: the worker of `relay send` is meant to outlive it.
func handOver(path string, args []string) error {
	cmd := exec.Command(path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	release, err := sandbox.StartOwnedAlone(cmd)
	if err != nil {
		return err
	}
	defer release()
	err = cmd.Wait()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exitCode(max(exit.ExitCode(), 1))
	}
	return err
}
