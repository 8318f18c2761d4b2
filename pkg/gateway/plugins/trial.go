package plugins

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// Try starts the server that a declaration describes, and returns how many tools it has. allowsHost is asked about each
// further host that it wants meanwhile, one at a time, and not after Try has returned. Nothing of the server is offered
// or pinned.
func Try(
	ctx context.Context,
	env bridge.Env,
	name, declaration string,
	allowsHost func(entry string) bool,
) (int, error) {
	env.Log = slog.New(slog.DiscardHandler) // The error says it all.
	h := newHost(env)
	var asking sync.Mutex
	isOver := false
	h.allowsHost = func(entry string) bool {
		asking.Lock()
		defer asking.Unlock()
		return !isOver && allowsHost(entry)
	}
	defer func() {
		asking.Lock()
		defer asking.Unlock()
		isOver = true
	}()
	p := &plugin{source: source{name: name, content: declaration}}
	if err := h.open(p); err != nil {
		return 0, err
	}
	defer p.close()
	p.server.awaitStart(ctx)
	listing, err := p.server.Listing()
	if err != nil {
		return 0, errors.New(redact.String(p.server.whyDown(err).Error()))
	}
	return len(listing.Tools), nil
}
