package lsp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	mostSessions = 4
	approvalKind = "language server"
)

// ErrNotInstalled is wrapped with the server's name, and how to install it.
var ErrNotInstalled = errors.New("is not installed")

// A Pool starts servers on demand and stops them when idle. It is safe for concurrent use.
type Pool struct {
	policy    *policy.Policy
	fence     *sandbox.Fence
	approvals *approval.Store
	servers   []*Server
	// idleLife is how long an unused server stays.
	idleLife time.Duration

	mu    sync.Mutex
	slots []*slot // the one used last comes last
}

// A slot is the place of one server in one project.
type slot struct {
	server *Server
	root   string
	// turn is held by whoever uses or changes the rest.
	turn    chan struct{}
	session *Session
	idle    *time.Timer
}

// NewPool starts nothing.
func NewPool(p *policy.Policy, log *audit.Log) *Pool {
	pool := &Pool{
		policy:    p,
		fence:     sandbox.NewReadOnly(p, installedServers(p)...),
		approvals: approval.Open(p, log),
		idleLife:  5 * time.Minute,
	}
	pool.servers = Servers(p)
	return pool
}

// Close ends every server.
func (p *Pool) Close() { p.fence.Close() }

// ServerFor gives nil if none is known for the file, or the person has turned it off.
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

// ProjectOf gives the top of the repository that a file is in, or else of its outermost project, within its allowed folder.
func (p *Pool) ProjectOf(file policy.Place) string {
	has := func(folder string, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := os.Lstat(filepath.Join(folder, name))
			return err == nil
		})
	}
	server, top := p.ServerFor(file.Path), ""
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
	if top == "" {
		return file.Root
	}
	return top
}

// Use runs do with the server for a file, which ServerFor must know. One caller has a session at a time.
func (p *Pool) Use(ctx context.Context, file policy.Place, do func(*Session) error) error {
	s := p.slotFor(p.ServerFor(file.Path), p.ProjectOf(file))
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s.turn }()
	defer s.idle.Reset(p.idleLife)

	program, err := p.find(s.server)
	if err != nil {
		return err
	}
	files, err := survey(ctx, p.policy, s.server, s.root)
	if err != nil {
		return err
	}
	if s.session != nil && (s.session.isStuck() || !s.session.catchUp(files)) {
		s.stop()
	}
	if s.session == nil {
		if s.session, err = p.start(ctx, s, program, files); err != nil {
			return err
		}
	}
	if err = s.session.awaitReady(ctx); err == nil {
		err = do(s.session)
	}
	if errors.Is(err, errEnded) {
		err = fmt.Errorf("%s ended%s", s.server.Name(), s.session.lastWords())
		s.stop()
	}
	return err
}

func (p *Pool) slotFor(server *Server, root string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &slot{server: server, root: root, turn: make(chan struct{}, 1)}
	if i := slices.IndexFunc(p.slots, func(s *slot) bool { return s.server == server && s.root == root }); i >= 0 {
		s = p.slots[i]
		p.slots = slices.Delete(p.slots, i, i+1)
	} else {
		s.idle = time.AfterFunc(p.idleLife, s.stopWhenFree)
	}
	if p.slots = append(p.slots, s); len(p.slots) > mostSessions {
		go p.slots[0].stopWhenFree()
		p.slots = p.slots[1:]
	}
	return s
}

func (s *slot) stopWhenFree() {
	s.turn <- struct{}{}
	s.stop()
	<-s.turn
}

func (s *slot) stop() {
	if s.session != nil {
		s.session.process.Stop()
	}
	s.session = nil
}

func (p *Pool) find(server *Server) (string, error) {
	program, err := p.fence.FindProgram(server.Command[0])
	switch {
	case err == nil:
		return program, nil
	case server.Install == "":
		return "", fmt.Errorf("%s %w outside the writable folders", server.Name(), ErrNotInstalled)
	}
	return "", fmt.Errorf("%s %w; the person can install it with `%s`", server.Name(), ErrNotInstalled, server.Install)
}

func (p *Pool) start(ctx context.Context, s *slot, program string, files map[string]nofollow.Stamp) (*Session, error) {
	status, err := p.fence.Status(ctx)
	if err == nil && status.Mechanism == sandbox.None {
		err = p.approve(ctx, program+" in "+s.root)
	}
	if err != nil {
		return nil, err
	}
	argv := append([]string{program}, s.server.Command[1:]...)
	audit.Note(ctx, "started", redact.Args(argv))
	process, err := p.fence.Start(ctx, sandbox.Command{Argv: argv, Dir: s.root, Input: true, SplitErrors: true})
	if err != nil {
		return nil, err
	}
	return newSession(p.policy, s.server, s.root, process, files), nil
}

func (p *Pool) approve(ctx context.Context, subject string) error {
	if standing, err := p.approvals.Standing(approvalKind); err != nil || slices.Contains(standing, subject) {
		return err
	}
	return p.approvals.Require(ctx, approval.Request{
		Kind: approvalKind, Subject: subject, Standing: []string{subject},
		Question: "Start this language server? It cannot be confined here, and it may run the project's own code.",
	})
}
