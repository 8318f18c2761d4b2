// Package network lets a fenced command reach the hosts that the policy or the person allows, and no others.
//
// Commands have no route out. Their connections go to a proxy, which the fence hands to the command's Gate. Start with
// NewGate. Gate.Serve speaks HTTP and CONNECT, and passes git's requests to package gitbroker.
package network

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/network/gitbroker"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// An Asker puts a question to the person on a command's behalf. about completes "the person declined". It returns
// approval.Waiting if nobody could be asked.
type Asker func(ctx context.Context, request approval.Request, about string) approval.Answer

// A Gate decides on the connections of one command. It is safe for concurrent use.
type Gate struct {
	policy *policy.Policy
	fence  *sandbox.Fence
	ask    Asker
	git    func() *gitbroker.Broker

	// ctx ends with the command, and all of its connections with that.
	ctx   context.Context //nolint:containedctx // It is the Gate's own life.
	close context.CancelFunc

	// asking is held during a question, so that many connections to one host make one.
	asking sync.Mutex

	mu sync.Mutex
	// answers has the person's word on each entry that they were asked about: nil for a yes.
	answers map[string]error
	reached map[string]bool
	// notes tell of what the proxy refused, and stray of connections that did not go through it.
	notes, stray []string
	// hasSent says that the command has used the network for more than a git fetch.
	hasSent bool
}

// NewGate returns the Gate of a command in a fence. If ask is nil, nobody is asked, and git gets no credentials. The
// caller must Close it.
func NewGate(fence *sandbox.Fence, ask Asker, approvals func() *approval.Store) *Gate {
	g := &Gate{policy: fence.Policy(), fence: fence, ask: ask, answers: map[string]error{}, reached: map[string]bool{}}
	g.ctx, g.close = context.WithCancel(context.Background())
	g.git = sync.OnceValue(func() *gitbroker.Broker { return gitbroker.New(fence, gitGate{g}, approvals) })
	return g
}

// Close ends all of the command's connections.
func (g *Gate) Close() { g.close() }

// A Report says what a command has done on the network.
type Report struct {
	// Hosts are those that it has reached, in order.
	Hosts []string
	// Notes are lines for a reply, on what was refused. Stray are on attempts to get past the proxy, which many
	// programs make in passing, so they matter only if the command fails.
	Notes, Stray []string
	// HasSent says that it has used the network for more than a git fetch.
	HasSent bool
}

// Report returns the hosts so far, and the notes since the last call.
func (g *Gate) Report() Report {
	g.mu.Lock()
	defer g.mu.Unlock()
	report := Report{Hosts: slices.Sorted(maps.Keys(g.reached)), Notes: g.notes, Stray: g.stray, HasSent: g.hasSent}
	g.notes, g.stray = nil, nil
	return report
}

// addNote appends a line to some notes, unless they have it or are many. The lock is held.
func addNote(notes *[]string, source, text string) {
	const maxNotes, maxLength = 4, 700
	if note := "[" + source + ": " + reply.OneLine(
		reply.Clip(text, maxLength),
	) + "]"; len(*notes) < maxNotes &&
		!slices.Contains(*notes, note) {
		*notes = append(*notes, note)
	}
}

// note keeps an error for the reply, if the fence is its cause.
func (g *Gate) note(err error) {
	if refusal, isRefused := errors.AsType[*policy.Refusal](err); isRefused {
		g.mu.Lock()
		defer g.mu.Unlock()
		addNote(&g.notes, "fence", refusal.Error())
	}
}

// Refused notes that the command tried to reach an address by itself, or to listen on it, and was stopped.
func (g *Gate) Refused(e policy.Endpoint, isListening bool) {
	const dnsPort = 53
	var why string
	switch {
	case isListening:
		why = "a command could not listen on a port; " + g.policy.HowToAllowHost(e.String())
	case e.Host == policy.Localhost && e.Port != dnsPort:
		why = fmt.Sprintf(
			"port %d of this machine is outside the fence; %s",
			e.Port,
			g.policy.HowToAllowHost(e.String()),
		)
	case !g.policy.AsksForHosts:
		why = "a connection was refused: " + g.policy.HowToAllowHost("")
	case e.Port == dnsPort:
		why = "a program looked a name up by itself, which no command can. Only the proxy in $HTTPS_PROXY leads out"
	default:
		why = "a program tried to reach " + e.String() + " by itself. Only the proxy in $HTTPS_PROXY leads out"
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	addNote(&g.stray, "fence", why)
}

// isListed reports whether the settings alone allow an Endpoint.
func (g *Gate) isListed(e policy.Endpoint) bool {
	return g.policy.Network || g.policy.Hosts().Allows(e)
}

// admit returns nil if the command may connect to an Endpoint, for which it may have to ask the person.
func (g *Gate) admit(e policy.Endpoint) error {
	if isSettled, err := Decide(g.policy, e); isSettled {
		return err
	}
	answer := func() (err error, isKnown bool) { //nolint:revive // The error is the value that is looked up.
		g.mu.Lock()
		defer g.mu.Unlock()
		err, isKnown = g.answers[e.Entry()]
		return err, isKnown
	}
	if err, isKnown := answer(); isKnown {
		return err
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	if err, isKnown := answer(); isKnown {
		return err
	}
	var err error
	switch g.put(HostRequest(g.policy, e, "a command"), "to let it reach "+e.Entry()) {
	case approval.Once:
	case approval.Denied:
		err = policy.Refuse("the person declined to let the command reach %s; do not try another way to it", e.Entry())
	default:
		return notAllowed(g.policy, e) // They may be there for the next attempt.
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answers[e.Entry()] = err
	return err
}

// put asks the person, if this Gate may.
func (g *Gate) put(request approval.Request, about string) approval.Answer {
	if g.ask == nil {
		return approval.Waiting
	}
	return g.ask(g.ctx, request, about)
}

// Decide applies the settings to an Endpoint. If they do not settle it, the person is to be asked.
func Decide(p *policy.Policy, e policy.Endpoint) (isSettled bool, err error) {
	if refusal := p.Ceiling.CheckHost(e.String()); refusal != nil {
		return true, refusal
	}
	switch {
	case p.Network, p.Hosts().Allows(e):
		return true, nil
	case !p.AsksForHosts:
		return true, notAllowed(p, e)
	case e.IsPrivate():
		return true, policy.Refuse("%s is on this machine or its own network, which needs an entry of its own; %s",
			e, p.HowToAllowHost(e.Entry()))
	}
	return false, nil
}

func notAllowed(p *policy.Policy, e policy.Endpoint) error {
	return policy.Refuse("%s is not an allowed host; %s", e.Entry(), p.HowToAllowHost(e.Entry()))
}

// HostRequest returns the question whether something, such as "a command", may reach an Endpoint.
func HostRequest(p *policy.Policy, e policy.Endpoint, who string) approval.Request {
	request := approval.Request{
		Kind: approval.HostKind, Subject: e.Entry(),
		Question: "Let " + who + " reach this host? It can send there whatever it can read.",
	}
	if p.TakesRecordedHosts() {
		request.Standing = []string{e.Entry()}
	}
	return request
}

// noteReached puts an Endpoint on record.
func (g *Gate) noteReached(e policy.Endpoint, sends bool) {
	const maxRecorded = 200
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.reached) < maxRecorded {
		g.reached[e.String()] = true
	}
	g.hasSent = g.hasSent || sends
}

// Reached notes that the command has connected to one of the person's own ports.
func (g *Gate) Reached(e policy.Endpoint) { g.noteReached(e, true) }

// A gitGate is the Gate as the git broker needs it.
type gitGate struct{ *Gate }

func (g gitGate) Ask(request approval.Request, about string) approval.Answer {
	return g.put(request, about)
}

func (g gitGate) Allows(e policy.Endpoint) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	err, isAnswered := g.answers[e.Entry()]
	return g.isListed(e) || (isAnswered && err == nil)
}

func (g gitGate) Dial(ctx context.Context, e policy.Endpoint, isTLS bool) (net.Conn, error) {
	if _, err := Decide(g.policy, e); err != nil {
		return nil, err
	}
	return g.dialer().tunnel(ctx, e, isTLS)
}

func (g gitGate) Used(e policy.Endpoint, sends bool) { g.noteReached(e, sends) }

func (g gitGate) Tell(err error) {
	source := "git"
	if _, isRefused := errors.AsType[*policy.Refusal](err); isRefused {
		source = "fence"
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	addNote(&g.notes, source, err.Error())
}
