package bridge

import (
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// This file keeps a server's tools in step with the config file. Tools are built for one policy and never see another:
// when the policy changes, they are built again.

// toolset returns the tools for the policy that is in force now.
func (s *Server) toolset() *toolset {
	if set := s.current.Load(); set.Policy == s.currentPolicy().Policy {
		return set
	}
	s.followPolicy()
	return s.current.Load()
}

// followPolicy replaces the tools if the policy has changed, and closes the replaced ones that have no more work.
func (s *Server) followPolicy() {
	s.following.Lock()
	defer s.following.Unlock()
	loaded := s.currentPolicy()
	set := s.current.Load()
	if s.isClosed {
		return
	}
	if set.Policy != loaded.Policy {
		s.replaced = append(s.replaced, set)
		s.logPolicy("the settings have changed", loaded)
	}
	// The old tools go first, since an app or a plugin may take only one connection.
	s.replaced = slices.DeleteFunc(s.replaced, func(old *toolset) bool {
		// Wrong settings say nothing of what the person wants, so they stop no work.
		if loaded.Err == nil && !loaded.Covers(old.Policy) {
			old.revoke()
			return true
		}
		return old.closeIfIdle()
	})
	if set.Policy != loaded.Policy {
		s.use(s.build(loaded))
	}
}

// logPolicy logs an event with a summary of the policy, and what is wrong with the settings, if anything.
func (s *Server) logPolicy(event string, loaded policy.Loaded) {
	log := s.env.Log
	if loaded.Err != nil {
		log.Error("every call will be refused", "error", loaded.Err)
	}
	log.Info(event, "version", version.Version, "folders", loaded.AllowedPaths, "readOnly", loaded.WritesNothing())
}

// build returns the toolset that the bridge's Tools makes for a policy.
func (s *Server) build(loaded policy.Loaded) *toolset {
	env := s.env
	env.Policy = loaded.Policy
	env.set = newToolset(loaded)
	if catalog.NeedsFolders(s.name) {
		env.set.base = args.Auditable(loaded.Start())
	}
	env.set.setFixed(s.makeTools(env))
	return env.set
}

// use makes a toolset the one that calls reach.
func (s *Server) use(set *toolset) {
	s.current.Store(set)
	set.mu.Lock()
	set.onVary = s.publish
	set.mu.Unlock()
	s.publish()
	s.restartSampling()
}

// close closes every toolset. No call may follow.
func (s *Server) close() {
	s.following.Lock()
	defer s.following.Unlock()
	s.isClosed = true
	for _, set := range append(s.replaced, s.current.Load()) {
		set.close()
	}
}
