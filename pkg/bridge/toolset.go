package bridge

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Env is what a bridge's tools are built from. Its methods may be called only from Bridge.Tools or a verb.
type Env struct {
	Policy *policy.Policy
	Audit  *audit.Log
	Log    *slog.Logger

	set *toolset
}

// OnClose registers what must be done when the tools are no longer used: because the client has gone, or because
// tools with another policy have replaced them.
func (e Env) OnClose(do func()) { e.set.onClose = append(e.set.onClose, do) }

// OnNarrow registers what must be done, before closing, when a new policy no longer allows all that this one does.
func (e Env) OnNarrow(do func()) { e.set.onNarrow = append(e.set.onNarrow, do) }

// KeepWhile tells of work that outlasts calls. After a change that only widens the policy, the replaced tools are not
// closed for as long as isBusy returns true.
func (e Env) KeepWhile(isBusy func() bool) { e.set.isBusy = isBusy }

// KeepRunning tells a gateway that the bridge has work before its first call, and so must not be left to rest.
func (e Env) KeepRunning() { e.set.keepsRunning = true }

// Offer makes the bridge offer prompts to its client.
func (e Env) Offer(prompts Prompts) { e.set.prompts = &prompts }

// Show makes the bridge offer a page to its client.
func (e Env) Show(page Page) { e.set.pages = append(e.set.pages, page) }

// WhenSampling registers what is to run, until ctx ends, if the client lends its model.
func (e Env) WhenSampling(use func(ctx context.Context, sample Sample)) { e.set.useSampling = use }

// Vary lets the list of tools change. It returns the function that says which there are now, beside the fixed ones.
// That function may be called at any time.
func (e Env) Vary() (set func([]Tool)) { return e.set.vary }

// A toolset is all that one call of Bridge.Tools has made, under one policy.
type toolset struct {
	policy.Loaded
	// base is the policy's first folder as the audit chain may hold it, or "" for a bridge that takes no paths.
	base              string
	prompts           *Prompts
	pages             []Page
	useSampling       func(context.Context, Sample)
	onClose, onNarrow []func()
	isBusy            func() bool
	pass              PassThrough
	keepsRunning      bool
	// offeredBy is set once a server offers the toolset.
	offeredBy atomic.Pointer[server.MCPServer]

	// byName holds the fixed and the varying tools. The map is replaced, and never changed.
	byName atomic.Pointer[map[string]Tool]

	mu             sync.Mutex
	fixed, varying []Tool
	// onVary is told when the tools have changed, once a server offers them.
	onVary func()
	// calls holds the way to cancel each running call, by a number of its own.
	calls    map[int]context.CancelCauseFunc
	lastCall int
	isClosed bool
}

func newToolset(loaded policy.Loaded) *toolset {
	return &toolset{Loaded: loaded, isBusy: func() bool { return false }, calls: map[int]context.CancelCauseFunc{}}
}

// setFixed sets the tools that never change. It panics on a repeated name, which would otherwise hide a tool.
func (t *toolset) setFixed(tools []Tool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fixed = tools
	for i, tool := range tools {
		if slices.ContainsFunc(tools[:i], func(other Tool) bool { return other.Name == tool.Name }) {
			panic("bridge: two tools are named " + tool.Name)
		}
	}
	t.index()
}

// vary replaces the tools that can change, and tells the server.
func (t *toolset) vary(tools []Tool) {
	t.mu.Lock()
	t.varying = tools
	t.index()
	onVary := t.onVary
	t.mu.Unlock()
	if onVary != nil {
		onVary()
	}
}

// index fills byName. Of two tools with one name the earlier stays, so no varying tool can replace a fixed one.
// The caller holds t.mu.
func (t *toolset) index() {
	byName := map[string]Tool{}
	for _, tool := range slices.Backward(slices.Concat(t.fixed, t.varying)) {
		byName[tool.Name] = tool
	}
	t.byName.Store(&byName)
}

// tools returns all tools by name. The caller must not change the map.
func (t *toolset) tools() map[string]Tool { return *t.byName.Load() }

// isUnlisted reports whether a tool is of no use while writing is off.
func (t *toolset) isUnlisted(tool Tool) bool {
	return tool.Acts && t.ReadOnly || tool.WritesFiles && t.WritesNothing()
}

// enter begins a call, whose context ends if the policy is narrowed. The caller calls leave when the call has ended.
// It returns a nil leave if the toolset has been closed.
func (t *toolset) enter(ctx context.Context) (_ context.Context, leave func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return ctx, nil
	}
	t.lastCall++
	number := t.lastCall
	ctx, cancel := context.WithCancelCause(ctx)
	t.calls[number] = cancel
	return ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.calls, number)
		cancel(nil)
	}
}

// closeIfIdle closes the toolset unless a call or other work still uses it, and reports whether it did.
func (t *toolset) closeIfIdle() bool {
	t.mu.Lock()
	t.isClosed = len(t.calls) == 0 && !t.isBusy()
	isIdle := t.isClosed
	t.mu.Unlock()
	if isIdle {
		t.close()
	}
	return isIdle
}

// errNarrowed ends the calls that began under a wider policy.
var errNarrowed = policy.Refuse("the call was stopped, because the person has narrowed the policy; " +
	"check what it did before you make it again")

// revoke stops all that runs under the toolset's policy, and closes it.
func (t *toolset) revoke() {
	t.mu.Lock()
	t.isClosed = true
	for _, cancel := range t.calls {
		cancel(errNarrowed)
	}
	t.mu.Unlock()
	for _, do := range t.onNarrow {
		do()
	}
	t.close()
}

// close runs what Env.OnClose has registered. It must be called at most once.
func (t *toolset) close() {
	for _, do := range t.onClose {
		do()
	}
}
