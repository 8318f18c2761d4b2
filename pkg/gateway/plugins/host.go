package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const reloadEvery = time.Second

// A Host keeps the plugins as they are declared.
type Host struct {
	env       bridge.Env
	approvals *approval.Store
	woken     chan struct{}
	// finder asks the login shell for its PATH once, for all plugins.
	finder *sandbox.Fence
	// Only one goroutine at a time uses these.
	loaded  []*plugin
	closing sync.WaitGroup
}

type plugin struct {
	source
	Status
	server   *server
	template []bridge.Tool
	close    func()
}

// A Status is a plugin's, for the person.
type Status struct {
	Name    string   `json:"name"`
	Source  string   `json:"source"`
	Tools   []string `json:"tools"`
	Problem string   `json:"problem,omitempty"`
}

// Open starts the plugins, and waits a while for their servers.
func Open(env bridge.Env, patience time.Duration) *Host {
	h := &Host{
		env:       env,
		approvals: approval.OpenStrict(env.Policy, env.Audit),
		woken:     make(chan struct{}, 1),
		finder:    sandbox.New(env.Policy),
	}
	h.reload()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, p := range h.loaded {
		if p.server != nil {
			select {
			case <-p.server.Settled():
			case <-ctx.Done():
			}
		}
	}
	return h
}

func (h *Host) wake() {
	select {
	case h.woken <- struct{}{}:
	default:
	}
}

// reload leaves alone each plugin whose declaration is as it was.
func (h *Host) reload() {
	now := sources(h.env.Policy.Settings)
	kept := map[source]*plugin{}
	for _, p := range h.loaded {
		if slices.Contains(now, p.source) {
			kept[p.source] = p
		} else if p.close != nil {
			h.closing.Go(p.close)
		}
	}
	h.loaded = nil
	for _, s := range now {
		p := kept[s]
		if p == nil {
			p = &plugin{source: s, Status: Status{Name: s.name, Source: s.where}}
		}
		if p.close == nil { // its program may have been installed since
			h.report(p, h.open(p))
		}
		h.loaded = append(h.loaded, p)
	}
}

func (h *Host) open(p *plugin) error {
	s, err := p.parse()
	if err != nil {
		return err
	} else if i := slices.IndexFunc(h.loaded, func(other *plugin) bool { return other.close != nil && strings.EqualFold(other.Name, s.Name) }); i >= 0 {
		return fmt.Errorf("its name is taken by %s", h.loaded[i].where)
	}
	if p.Name = s.Name; s.Description == "" {
		p.server, p.close, err = h.openServer(s)
		return err
	}
	var tool bridge.Tool
	if tool, p.close, err = h.openTemplate(s); err == nil {
		p.template = []bridge.Tool{tool}
	}
	return err
}

func (h *Host) report(p *plugin, problem error) {
	if problem == nil {
		p.Problem = ""
	} else if problem.Error() != p.Problem {
		p.Problem = problem.Error()
		h.env.Log.Warn("a plugin is skipped, in whole or in part", "plugin", p.where, "error", problem)
	}
}

// tools also gives a key that differs whenever they do.
func (h *Host) tools(ctx context.Context) (all []bridge.Tool, key string) {
	type offer struct {
		tools   []bridge.Tool
		key     string
		problem error
	}
	offers := make([]offer, len(h.loaded))
	var fullNames []string
	for i, p := range h.loaded {
		o := &offers[i]
		if p.server != nil {
			o.tools, o.key, o.problem = p.server.tools(ctx, h.wake)
		} else {
			o.tools = slices.Clone(p.template)
		}
		for _, tool := range o.tools {
			fullNames = append(fullNames, tool.Name)
		}
	}
	listed, owners := listedNames(fullNames), map[string]string{}
	for i, p := range h.loaded {
		tools, own, problem := offers[i].tools, offers[i].key, offers[i].problem
		for j := range tools {
			tools[j].Name = listed[tools[j].Name]
		}
		p.Tools = []string{}
		for _, tool := range slices.SortedFunc(slices.Values(tools), func(a, b bridge.Tool) int { return strings.Compare(a.Name, b.Name) }) {
			if owner, isTaken := owners[tool.Name]; isTaken {
				problem = errors.Join(
					problem,
					fmt.Errorf("the tool name %s is taken by %s; give one a prefix", tool.Name, owner),
				)
			} else {
				owners[tool.Name], p.Tools, all = p.Name, append(p.Tools, tool.Name), append(all, tool)
			}
		}
		if p.close != nil {
			h.report(p, problem)
		}
		key += fmt.Sprint(p.source, p.Tools, own)
	}
	return all, key
}

// Statuses gives each plugin's.
func (h *Host) Statuses(ctx context.Context) []Status {
	h.tools(ctx)
	all := []Status{}
	for _, p := range h.loaded {
		all = append(all, p.Status)
	}
	return all
}

// Offer calls set with the tools now, and whenever they change, until stop is called.
func (h *Host) Offer(set func([]bridge.Tool)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	offered := ""
	update := func() {
		if tools, key := h.tools(ctx); key != offered {
			offered = key
			set(tools)
		}
	}
	update()
	var watching sync.WaitGroup
	watching.Go(func() {
		for ticks := time.Tick(reloadEvery); ; update() {
			select {
			case <-ticks:
				h.reload()
			case <-h.woken:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// Close ends every plugin.
func (h *Host) Close() {
	for _, p := range h.loaded {
		if p.close != nil {
			h.closing.Go(p.close)
		}
	}
	h.closing.Wait()
}
