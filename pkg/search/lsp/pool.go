package lsp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/network"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	maxSessions  = 4
	approvalKind = "language server"
)

// ErrNotInstalled is wrapped with the server's name, and how to install it.
var ErrNotInstalled = errors.New("is not installed")

// A Pool starts servers on demand and stops them when idle. It is safe for concurrent use.
type Pool struct {
	policy *policy.Policy
	fence  *sandbox.Fence
	// gate lets the servers reach the allowed hosts. Nobody is asked about others.
	gate      *network.Gate
	approvals *approval.Store
	servers   []*Server
	// idleTimeout is how long an unused server stays.
	idleTimeout time.Duration

	mu sync.Mutex
	// slots go from the least recently used.
	slots []*slot
}

// A slot is the place of one server in one project.
type slot struct {
	server *Server
	root   string
	// turn is a mutex whose wait can be cancelled. It is held by whoever uses or changes the session.
	turn chan struct{}
	// session is nil while no server runs.
	session *Session
	// idle stops the server when it has not been used for a while.
	idle *time.Timer
}

// NewPool returns a Pool of the servers that the policy's settings name. It starts none of them until one is used.
func NewPool(p *policy.Policy, log *audit.Log) *Pool {
	fence := sandbox.NewReadOnly(p, installedServers(p)...)
	return &Pool{
		policy:      p,
		fence:       fence,
		gate:        network.NewGate(fence, nil, nil),
		approvals:   approval.Open(p, log),
		servers:     Servers(p),
		idleTimeout: 5 * time.Minute,
	}
}

// Fence returns the read-only fence in which the servers run.
func (p *Pool) Fence() *sandbox.Fence { return p.fence }

// Close ends every server.
func (p *Pool) Close() {
	p.gate.Close()
	p.fence.Close()
}

// ServerFor returns the server for a file, or nil if none is known or the person has turned it off.
func (p *Pool) ServerFor(path string) *Server {
	for _, server := range p.servers {
		if server.Handles(path) {
			if len(server.Command) == 0 {
				return nil
			}
			return server
		}
	}
	return nil
}

// ProjectOf returns the top of the repository that a file is in, or else of its outermost project, or else its allowed
// folder. It never looks above that folder.
func (p *Pool) ProjectOf(file policy.Place) string {
	has := func(folder string, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := os.Lstat(filepath.Join(folder, name))
			return err == nil
		})
	}
	server := p.ServerFor(file.Path)
	top := file.Root
	for folder := filepath.Dir(file.Path); policy.Within(file.Root, folder); folder = filepath.Dir(folder) {
		if has(folder, ".git") {
			return folder
		}
		if server != nil && has(folder, server.projectFiles...) {
			top = folder
		}
		if folder == file.Root {
			break
		}
	}

	return top
}

// Use runs do with the server for a file, for which ServerFor must not return nil. It starts the server if need be. One
// caller has a session at a time.
func (p *Pool) Use(ctx context.Context, file policy.Place, do func(*Session) error) error {
	s := p.slotFor(p.ServerFor(file.Path), p.ProjectOf(file))
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s.turn }()
	defer s.idle.Reset(p.idleTimeout)

	if err := p.refresh(ctx, s); err != nil {
		return err
	}
	err := s.session.awaitReady(ctx)
	if err == nil {
		err = do(s.session)
	}
	if errors.Is(err, errEnded) {
		err = fmt.Errorf("%s ended%s", s.server.Name(), s.session.stderrTail())
		if strings.Contains(err.Error(), "official toolchain") { // That is rustup's stand-in for it.
			err = notInstalled(s.server)
		}
		s.stop()
	}
	return err
}

// refresh ensures that a slot has a running server that knows the files as they are now. The caller holds its turn.
func (p *Pool) refresh(ctx context.Context, s *slot) error {
	program, err := p.findProgram(s.server)
	if err != nil {
		return err
	}
	files, err := stampFiles(ctx, p.policy, s.server, s.root)
	if err != nil {
		return err
	}
	if s.session != nil && (s.session.isStuck() || !s.session.catchUp(files)) {
		s.stop()
	}
	if s.session == nil {
		s.session, err = p.start(ctx, s, program, files)
	}
	return err
}

// slotFor returns the slot of a server in a project, and marks it as the most recently used. Beyond maxSessions, it
// stops the least recently used one.
func (p *Pool) slotFor(server *Server, root string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &slot{server: server, root: root, turn: make(chan struct{}, 1)}
	if i := slices.IndexFunc(p.slots, func(s *slot) bool { return s.server == server && s.root == root }); i >= 0 {
		s = p.slots[i]
		p.slots = slices.Delete(p.slots, i, i+1)
	} else {
		s.idle = time.AfterFunc(p.idleTimeout, s.stopWhenFree)
	}
	p.slots = append(p.slots, s)
	if len(p.slots) > maxSessions {
		go p.slots[0].stopWhenFree()
		p.slots = p.slots[1:]
	}
	return s
}

// stopWhenFree waits for the slot's turn, and stops its server.
func (s *slot) stopWhenFree() {
	s.turn <- struct{}{}
	s.stop()
	<-s.turn
}

// stop ends the slot's server, if one runs. The caller holds the slot's turn.
func (s *slot) stop() {
	if s.session != nil {
		s.session.process.Stop()
	}
	s.session = nil
}

// findProgram returns the path of a server's program, or an error that wraps ErrNotInstalled.
func (p *Pool) findProgram(server *Server) (string, error) {
	program, err := p.fence.FindProgram(server.Command[0])
	if err != nil {
		return "", notInstalled(server)
	}
	return program, nil
}

func notInstalled(server *Server) error {
	if server.Install == "" {
		return fmt.Errorf("%s %w outside the writable folders", server.Name(), ErrNotInstalled)
	}
	return fmt.Errorf("%s %w; the person can install it with `%s`", server.Name(), ErrNotInstalled, server.Install)
}

// start runs a server's program inside the fence. Where nothing can confine it, the person must approve first.
func (p *Pool) start(ctx context.Context, s *slot, program string, files map[string]nofollow.Stamp) (*Session, error) {
	status, err := p.fence.Status(ctx)
	if err == nil && status.Mechanism == sandbox.None {
		err = p.approve(ctx, program+" in "+s.root)
	}
	if err != nil {
		return nil, err
	}
	own := filepath.Join(status.Cache, fmt.Sprintf("%s-%.6x", s.server.Name(), sha256.Sum256([]byte(s.root))))
	if err := p.setUp(ctx, s, own); err != nil {
		return nil, err
	}
	argv := append([]string{program}, s.server.Command[1:]...)
	audit.Note(ctx, "started", redact.Args(argv))
	command := sandbox.Command{Argv: argv, Dir: s.root, Input: true, SplitErrors: true}
	process, err := p.fence.StartUnder(ctx, command, sandbox.Oversight{Network: p.gate})
	if err != nil {
		return nil, err
	}
	return newSession(p.policy, s.server, s.root, own, process, files), nil
}

// setUp runs a server's script, if it has one and this system has sh.
func (p *Pool) setUp(ctx context.Context, s *slot, own string) error {
	if s.server.setUp == "" || runtime.GOOS == "windows" {
		return nil
	}
	process, err := p.fence.Start(
		ctx,
		sandbox.Command{Argv: []string{"/bin/sh", "-c", s.server.setUp, "sh", own}, Dir: s.root},
	)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	_, _ = io.Copy(io.Discard, process.Output)
	process.Output.Close()
	exit := process.Wait()
	process.WaitAll()
	if exit.Code != 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("a part of %w", notInstalled(s.server)))
	}
	return nil
}

// approve asks the person whether a server may run unconfined, unless they have already allowed that for good.
func (p *Pool) approve(ctx context.Context, subject string) error {
	if err := p.policy.Ceiling.CheckUnfenced("a language server"); err != nil {
		return err
	}
	if standing, err := p.approvals.Standing(approvalKind); err != nil || slices.Contains(standing, subject) {
		return err
	}
	return p.approvals.Require(ctx, approval.Request{
		Kind:     approvalKind,
		Subject:  subject,
		Standing: []string{subject},
		Question: "Start this language server? It cannot be confined here, and it may run the project's own code.",
	})
}
