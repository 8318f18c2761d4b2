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
	mostAtOnce, mostBundles = 4, 32
	longestMessage          = 64 << 20
	longestLog              = 4000
	// The bundler and the engine need memory beside the script's.
	overhead = 512 << 20
)

// A Host is all that a script can reach.
type Host interface {
	Fetch(ctx context.Context, request wire.Request) (wire.Answer, error)
	Read(path string) (string, error)
}

// An Engine is safe for concurrent use. A program that uses one calls sandbox.Serve first in its main.
type Engine struct {
	policy *policy.Policy
	fence  *sandbox.Fence
	turns  chan struct{}

	mu      sync.Mutex
	bundles map[string]string
}

// New starts nothing.
func New(p *policy.Policy) *Engine {
	most := max(VerifiedLimits(p).Memory, UntrustedLimits(p).Memory) + overhead
	return &Engine{
		policy:  p,
		fence:   sandbox.NewSealed(p, most),
		turns:   make(chan struct{}, mostAtOnce),
		bundles: map[string]string{},
	}
}

// Close ends every run.
func (e *Engine) Close() { e.fence.Close() }

// An Outcome is what a script returned, and the end of what it logged.
type Outcome struct{ Result, Log string }

// Run takes a hash of the job's files, under which it keeps their bundle. The first line of an error has none of the script's words.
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
		if cancel(); (<-ended).Cause != "" {
			err = errors.New("it ran out of memory while it was being bundled or run")
		}
	}
	return outcome, err
}

var (
	errOutOfMemory = errors.New("out of memory")
	errCrashed     = errors.New("its engine crashed; the code may be nested too deeply, or its result too large")
)

func (e *Engine) converse(
	ctx context.Context,
	hash string,
	job wire.Job,
	process *sandbox.Process,
	host Host,
) (outcome Outcome, err error) {
	e.mu.Lock()
	if job.Bundle = e.bundles[hash]; job.Bundle != "" {
		job.Files = nil
	}
	e.mu.Unlock()
	send, lines := json.NewEncoder(process.Input), bufio.NewScanner(process.Output)
	lines.Buffer(nil, longestMessage)
	for err = send.Encode(job); err == nil && lines.Scan(); {
		var m wire.Message
		var answer wire.Answer
		var refusal error
		switch err = json.Unmarshal(lines.Bytes(), &m); {
		case err != nil:
			continue
		case m.Done && (strings.TrimSpace(m.Error) == "null" || strings.Contains(m.Error, "InternalError: out of memory")): // it may have none left for an error
			return outcome, errOutOfMemory
		case m.Done && strings.Contains(m.Error, "InternalError: stack overflow"):
			return outcome, errors.New("it overflowed its stack, by recursing too deeply")
		case m.Done && m.Error != "":
			return outcome, fmt.Errorf("it failed:\n%s", reply.Clip(m.Error, longestLog))
		case m.Done:
			outcome.Result = m.Result
			return outcome, nil
		case m.Fetch != nil:
			answer, refusal = host.Fetch(ctx, *m.Fetch)
		case m.Read != nil:
			answer.Body, refusal = host.Read(*m.Read)
		default:
			outcome.Log += m.Log
			outcome.Log = strings.ToValidUTF8(outcome.Log[max(len(outcome.Log)-longestLog, 0):], "")
			e.keep(hash, cmp.Or(job.Bundle, m.Bundle))
			continue
		}
		if refusal != nil {
			answer.Error = refusal.Error()
		}
		err = send.Encode(answer)
	}
	return outcome, errCrashed
}

func (e *Engine) keep(hash, bundle string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.bundles) >= mostBundles {
		clear(e.bundles)
	}
	if e.bundles[hash] == "" {
		e.bundles[hash] = bundle
	}
}
