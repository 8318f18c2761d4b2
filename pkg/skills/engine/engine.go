// Package engine runs a skill's code in drawbridge-runner, a child that has no file, process or network of its own.
//
// The child asks for what it needs, and a Host decides. It is also fenced, in case its JavaScript engine has a flaw.
package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	maxConcurrentRuns = 4
	maxBundles        = 32 // how many are kept for later runs
	maxMessageSize    = 64 << 20
	maxLogSize        = 4000
	// The bundler and the engine need memory beside the script's.
	overhead = 512 << 20
)

// A Host is all that a script can reach.
type Host interface {
	Fetch(ctx context.Context, request wire.Request) (wire.Answer, error)
	Read(path string) (string, error)
}

// An Engine runs code skills, each in a child of its own. It is safe for concurrent use. A program that uses one calls
// sandbox.Serve first in its main.
type Engine struct {
	policy *policy.Policy
	fence  *sandbox.Fence
	turns  chan struct{}

	mu      sync.Mutex
	bundles map[string]string
}

// New returns an engine with the policy's limits. It starts no process before the first Run.
func New(p *policy.Policy) *Engine {
	maxMemory := max(VerifiedLimits(p).Memory, UntrustedLimits(p).Memory) + overhead
	return &Engine{
		policy:  p,
		fence:   sandbox.NewSealed(p, maxMemory),
		turns:   make(chan struct{}, maxConcurrentRuns),
		bundles: map[string]string{},
	}
}

// Close ends every run.
func (e *Engine) Close() { e.fence.Close() }

// An Outcome is what a script returned, and the end of what it logged.
type Outcome struct{ Result, Log string }

// Run runs a job in a new child, and stops it after timeout. The hash is that of the job's files, under which their
// bundle is kept for later runs. The first line of an error holds no text from the script.
func (e *Engine) Run(
	ctx context.Context,
	hash string,
	job wire.Job,
	timeout time.Duration,
	host Host,
) (outcome Outcome, err error) {
	select {
	case e.turns <- struct{}{}:
		defer func() { <-e.turns }()
	case <-ctx.Done():
		return outcome, ctx.Err()
	}
	runner, err := sandbox.FindHelper(e.policy, catalog.Runner)
	if err != nil {
		return outcome, err
	}
	process, err := e.fence.Start(ctx, sandbox.Command{Argv: []string{runner}, Dir: e.fence.Temp(ctx), Input: true})
	if err != nil {
		return outcome, err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	context.AfterFunc(limited, process.Kill)
	ended := make(chan sandbox.Exit, 1)
	go func() { ended <- process.Wait() }()
	defer process.Input.Close()
	defer process.Output.Close()

	outcome, err = e.converse(limited, hash, job, process, host)
	switch {
	case err == nil:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = errors.New("it was stopped at its time limit, when the reply was due")
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("it was stopped at its time limit of %s", timeout)
	case errors.Is(err, errOutOfMemory):
		err = fmt.Errorf("it ran out of memory, at its limit of %s", units.BytesSize(float64(job.Memory)))
	case errors.Is(err, errCrashed):
		cancel()
		if exit := <-ended; exit.Cause != "" {
			err = errors.New("it ran out of memory while it was being bundled or run")
		}
	}
	return outcome, err
}

var (
	errOutOfMemory = errors.New("out of memory")
	errCrashed     = errors.New("its engine crashed; the code may be nested too deeply, or its result too large")
)

// converse sends the job to the child and answers its questions until the script ends. It returns errCrashed if the
// conversation breaks off before that.
func (e *Engine) converse(
	ctx context.Context,
	hash string,
	job wire.Job,
	process *sandbox.Process,
	host Host,
) (outcome Outcome, err error) {
	job.Bundle = e.keptBundle(hash)
	if job.Bundle != "" {
		job.Files = nil
	}
	send := json.NewEncoder(process.Input)
	lines := bufio.NewScanner(process.Output)
	lines.Buffer(nil, maxMessageSize)
	if send.Encode(job) != nil {
		return outcome, errCrashed
	}
	for lines.Scan() {
		var m wire.Message
		if json.Unmarshal(lines.Bytes(), &m) != nil {
			continue // The child's standard error shares the pipe. After a crash the pipe closes, which ends the loop.
		}
		switch {
		case m.Done && m.Error != "":
			return outcome, scriptError(m.Error)
		case m.Done:
			outcome.Result = m.Result
			return outcome, nil
		case m.Fetch != nil || m.Read != nil:
			if send.Encode(answer(ctx, host, m)) != nil {
				return outcome, errCrashed
			}
		default:
			outcome.Log += m.Log
			outcome.Log = strings.ToValidUTF8(outcome.Log[max(len(outcome.Log)-maxLogSize, 0):], "")
			e.keep(hash, cmp.Or(job.Bundle, m.Bundle))
		}
	}
	return outcome, errCrashed
}

// keep stores a bundle for later runs of the same files. When too many are stored, it forgets them all.
func (e *Engine) keep(hash, bundle string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.bundles) >= maxBundles {
		clear(e.bundles)
	}
	if e.bundles[hash] == "" {
		e.bundles[hash] = bundle
	}
}

// keptBundle returns the bundle from an earlier run of the files with this hash, or "".
func (e *Engine) keptBundle(hash string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.bundles[hash]
}

// answer passes a script's Fetch or Read to the host. A failure becomes the answer's Error, which the script can catch.
func answer(ctx context.Context, host Host, question wire.Message) (result wire.Answer) {
	var err error
	if question.Fetch != nil {
		result, err = host.Fetch(ctx, *question.Fetch)
	} else {
		result.Body, err = host.Read(*question.Read)
	}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

// scriptError returns the error for what a script has thrown.
func scriptError(thrown string) error {
	switch {
	// QuickJS throws null when it has no memory left even for an error.
	case strings.TrimSpace(thrown) == "null", strings.Contains(thrown, "InternalError: out of memory"):
		return errOutOfMemory
	case strings.Contains(thrown, "InternalError: stack overflow"):
		return errors.New("it overflowed its stack, by recursing too deeply")
	}
	return fmt.Errorf("it failed:\n%s", reply.Clip(thrown, maxLogSize))
}
