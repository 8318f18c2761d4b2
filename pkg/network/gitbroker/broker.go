// Package gitbroker lets git in the fence fetch and push with the person's credentials, which never enter the fence.
//
// Stand-ins for ssh and for git's HTTP client bring it git's requests, through the proxy. It speaks to the remote
// itself, and asks the person about each new repository and each push. It reads nothing of the repository's own config.
// Start with New, and Broker.Serve.
package gitbroker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

// The two things that git asks of a remote.
const (
	fetchService = "git-upload-pack"
	pushService  = "git-receive-pack"
)

// The kinds under which the person's approvals are kept.
const repositoryKind, pushKind = "repository", "push"

// A Gate is the network, as one command may use it.
type Gate interface {
	// Ask puts a question to the person. about completes "the person declined". It returns approval.Waiting if nobody
	// could be asked.
	Ask(request approval.Request, about string) approval.Answer
	// Allows reports whether the command may reach an Endpoint by itself.
	Allows(policy.Endpoint) bool
	// Dial connects to an Endpoint without asking about it, unless the policy rules it out.
	Dial(ctx context.Context, e policy.Endpoint, isTLS bool) (net.Conn, error)
	// Used puts an Endpoint on record. sends says that something was pushed there.
	Used(e policy.Endpoint, sends bool)
	// Tell has the reply say what went wrong.
	Tell(error)
}

// A Broker serves the git of one command. It is safe for concurrent use.
type Broker struct {
	fence     *sandbox.Fence
	policy    *policy.Policy
	gate      Gate
	approvals func() *approval.Store
	// transport returns the client for HTTP remotes.
	transport func() (*http.Transport, error)

	mu sync.Mutex
	// credentials has the value of the Authorization header for each repository that needs one.
	credentials map[string]string
}

// New returns the Broker of a command in a fence.
func New(fence *sandbox.Fence, gate Gate, approvals func() *approval.Store) *Broker {
	b := &Broker{
		fence:       fence,
		policy:      fence.Policy(),
		gate:        gate,
		approvals:   approvals,
		credentials: map[string]string{},
	}
	b.transport = sync.OnceValues(b.newTransport)
	return b
}

// Serve answers a request of a stand-in, which has been read from conn.
func (b *Broker) Serve(conn net.Conn, request *http.Request) {
	serve := b.serveHTTP
	if request.Method == http.MethodConnect {
		serve = b.serveSSH
	}
	if err := serve(conn, request); err != nil {
		b.gate.Tell(err)
		body := "Drawbridge: " + err.Error() + "\n"
		const format = "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\n" +
			"Content-Length: %d\r\nConnection: close\r\n\r\n%s"
		_, _ = fmt.Fprintf(conn, format, len(body), body) // Git may have given up.
	}
}

// header returns the value of one of a stand-in's own headers.
func header(request *http.Request, name string) string {
	value, _ := url.QueryUnescape(request.Header.Get(name)) // What is not valid counts as absent.
	return value
}

// folderOf returns where the git runs that has sent a request.
func folderOf(request *http.Request) string { return header(request, standin.FolderHeader) }

// admitRepository returns nil if the command may use a repository in the person's name.
func (b *Broker) admitRepository(repository string, at policy.Endpoint) error {
	if err := b.policy.Ceiling.CheckHost(at.String()); err != nil {
		return err
	}
	if !b.policy.Network && !b.policy.AsksForHosts {
		return policy.Refuse("git cannot reach %s: %s", repository, b.policy.HowToAllowHost(""))
	}
	if b.isStanding(repositoryKind, repository) {
		return nil
	}
	return b.require("to let git use "+repository, approval.Request{
		Kind: repositoryKind, Subject: repository, Standing: []string{repository}, Lasting: true,
		Question: "Let git fetch from this repository from now on, with your credentials if it needs them? " +
			"Commands never see those, and each push is asked about.",
	})
}

// isStanding reports whether the person has allowed all of these subjects for good.
func (b *Broker) isStanding(kind string, subjects ...string) bool {
	standing, _ := b.approvals().Standing(kind) // What cannot be read allows nothing.
	return len(subjects) > 0 &&
		!slices.ContainsFunc(subjects, func(subject string) bool { return !slices.Contains(standing, subject) })
}

// require asks the person, and returns nil for a yes.
func (b *Broker) require(about string, request approval.Request) error {
	switch b.gate.Ask(request, about) {
	case approval.Once, approval.Always:
		return nil
	case approval.Denied:
		return policy.Refuse("the person declined %s; do not try another way to the same end", about)
	}
	return policy.Refuse(
		"the person has yet to agree %s. Ask them to run this in a terminal, then run the command again: %s",
		about,
		request.Command(),
	)
}

var errNotGit = errors.New("only what git itself asks of a remote is passed on")
