package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// reloadInterval is how often the plugins' declarations are read again.
const reloadInterval = time.Second

// A Host runs the plugins, and keeps them in step with their declarations. It is not safe for concurrent use: after
// Offer, the caller must stop the offer before it calls another method.
type Host struct {
	env       bridge.Env
	approvals *approval.Store
	// woken gets a value when the tools may have changed.
	woken chan struct{}
	// finder asks the login shell for its PATH once, for all plugins.
	finder  *sandbox.Fence
	loaded  []*plugin
	closing sync.WaitGroup
	late    *lateCalls
	// servers are those among loaded, for use from any goroutine.
	servers atomic.Pointer[[]*server]
	// listsChanged tells the client that there may be other prompts and resources.
	listsChanged func()
	// allowsHost is set only for a trial. It is as in supervise.Command.
	allowsHost func(entry string) bool
}

// A plugin is a declaration, with what has been made of it. One that is open has a server, a template or a script.
type plugin struct {
	source
	Status
	server   *server
	template *bridge.Tool
	script   *script
	close    func() // nil unless the plugin is open
}

func (p *plugin) isOpen() bool { return p.close != nil }

// A Status tells the person where a plugin is declared, which tools it offers, and what is wrong with it.
type Status struct {
	Name    string   `json:"name"`
	Source  string   `json:"source"`
	Tools   []string `json:"tools"`
	Problem string   `json:"problem,omitempty"`
	// Program is the first word of its command, if it has one.
	Program string `json:"program,omitempty"`
	// IsUnfenced says that it is remote, or runs with the person's own rights.
	IsUnfenced bool `json:"unfenced,omitempty"`
}

func newHost(env bridge.Env) *Host {
	return &Host{
		env:          env,
		approvals:    approval.OpenStrict(env.Policy, env.Audit),
		woken:        make(chan struct{}, 1),
		finder:       sandbox.New(env.Policy),
		late:         &lateCalls{env: env, byID: map[string]*running{}},
		listsChanged: func() {},
	}
}

// Open starts the plugins, and waits up to timeout for their servers. The caller must call Close.
func Open(env bridge.Env, timeout time.Duration) *Host {
	h := newHost(env)
	h.listsChanged = env.PassOn(h.pass)
	env.KeepWhile(h.late.isBusy)
	h.reload()
	if len(h.loaded) > 0 {
		env.KeepRunning()
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for _, s := range *h.servers.Load() {
		s.awaitStart(ctx)
	}
	return h
}

// wake has Offer look at the tools again. It may be called from any goroutine, and does not wait.
func (h *Host) wake() {
	select {
	case h.woken <- struct{}{}:
	default:
	}
}

// reload reads the declarations, closes the plugins that are gone or changed, and opens the new ones.
func (h *Host) reload() {
	declared := slices.DeleteFunc(sources(h.env.Policy.Settings), isWithheld)
	kept := map[source]*plugin{}
	for _, p := range h.loaded {
		if slices.Contains(declared, p.source) {
			kept[p.source] = p
		} else if p.isOpen() {
			h.closing.Go(p.close)
		}
	}
	h.loaded = nil
	var servers []*server
	for _, s := range declared {
		p := kept[s]
		if p == nil {
			p = &plugin{source: s, Status: Status{Name: s.name, Source: s.where}}
		}
		if !p.isOpen() { // One that failed is tried again, since its program may have been installed since.
			h.setProblem(p, h.open(p))
		}
		h.loaded = append(h.loaded, p)
		if p.server != nil {
			servers = append(servers, p.server)
		}
	}
	h.servers.Store(&servers)
}

// isWithheld reports whether this process works for a token of the gateway that does not reach a plugin.
func isWithheld(s source) bool {
	only := os.Getenv(catalog.OnlyPluginsVariable)
	if only == "" {
		return false
	}
	parsed, _ := s.parse() // One that cannot be parsed goes by the name of its file.
	return !slices.Contains(strings.Split(only, ","), strings.ToLower(cmp.Or(parsed.Name, s.name)))
}

// open parses a plugin's declaration, and starts its server or prepares its template.
func (h *Host) open(p *plugin) error {
	s, err := p.parse()
	if err != nil {
		return err
	}
	for _, other := range h.loaded {
		if other.isOpen() && strings.EqualFold(other.Name, s.Name) {
			return fmt.Errorf("its name is taken by %s", other.where)
		}
	}
	p.Name = s.Name
	if err := s.checkUnder(h.env.Policy.Ceiling); err != nil {
		return err
	}
	p.IsUnfenced = s.URL != "" || s.Sandbox != nil && !*s.Sandbox ||
		s.Sandbox == nil && h.env.Policy.Sandbox == sandbox.Off
	if s.URL == "" {
		p.Program = s.Command[0]
	}
	switch {
	case p.isScript():
		p.script, p.close = h.openScript(p.source)
	case s.isTemplate():
		p.template, p.close, err = h.openTemplate(s)
	default:
		p.server, p.close, err = h.openServer(s)
	}
	return err
}

// setProblem puts a problem, or nil for none, in a plugin's status. It logs each new one once.
func (h *Host) setProblem(p *plugin, problem error) {
	if problem == nil {
		p.Problem = ""
	} else if problem.Error() != p.Problem {
		p.Problem = problem.Error()
		h.env.Log.Warn("a plugin is skipped, in whole or in part", "plugin", p.where, "error", problem)
	}
}

// An offer is what one plugin has for clients at present.
type offer struct {
	// tools have their full names, which are not yet fit for clients.
	tools []bridge.Tool
	// fingerprint changes whenever a server's tools do.
	fingerprint string
	problem     error
}

// offerOf returns a plugin's offer, which is empty unless the plugin is open.
func (h *Host) offerOf(ctx context.Context, p *plugin) offer {
	switch {
	case p.server != nil:
		return p.server.offer(ctx, h.wake)
	case p.script != nil:
		return p.script.offer(ctx, h.wake)
	case p.template != nil:
		return offer{tools: []bridge.Tool{*p.template}}
	}
	return offer{}
}

// nameForClients gives the tools of all offers their listed names, and sorts each offer's by those.
func nameForClients(offers []offer) {
	var fullNames []string
	for _, o := range offers {
		for _, tool := range o.tools {
			fullNames = append(fullNames, tool.Name)
		}
	}
	listed := listedNames(fullNames)
	for _, o := range offers {
		for i, tool := range o.tools {
			o.tools[i].Name = listed[tool.Name]
		}
		slices.SortFunc(o.tools, func(a, b bridge.Tool) int { return strings.Compare(a.Name, b.Name) })
	}
}

// collectTools returns the tools of all plugins, and a fingerprint that changes whenever they do. It brings each
// plugin's status up to date. Of two tools with one name, the earlier plugin's is offered.
func (h *Host) collectTools(ctx context.Context) (tools []bridge.Tool, fingerprint string) {
	offers := make([]offer, len(h.loaded))
	for i, p := range h.loaded {
		offers[i] = h.offerOf(ctx, p)
	}
	nameForClients(offers)

	owners := map[string]string{} // the plugin that has each name
	for i, p := range h.loaded {
		problem := offers[i].problem
		p.Tools = []string{}
		for _, tool := range offers[i].tools {
			if owner, isTaken := owners[tool.Name]; isTaken {
				clash := fmt.Errorf("the tool name %s is taken by %s; give one a prefix", tool.Name, owner)
				problem = errors.Join(problem, clash)
				continue
			}
			owners[tool.Name] = p.Name
			p.Tools = append(p.Tools, tool.Name)
			tools = append(tools, tool)
		}
		if p.isOpen() {
			h.setProblem(p, problem)
		}
		fingerprint += fmt.Sprint(p.source, p.Tools, offers[i].fingerprint)
	}
	if slices.ContainsFunc(h.loaded, func(p *plugin) bool { return p.server != nil || p.template != nil }) {
		tools = slices.Insert(tools, 0, h.late.tool())
	}
	return tools, fingerprint
}

// Statuses returns the status of each plugin, with secrets masked in its problem.
func (h *Host) Statuses(ctx context.Context) []Status {
	h.collectTools(ctx)
	statuses := []Status{}
	for _, p := range h.loaded {
		status := p.Status
		status.Problem = redact.String(status.Problem)
		statuses = append(statuses, status)
	}
	return statuses
}

// Offer calls set with the tools now, and whenever they change, until stop is called.
func (h *Host) Offer(set func([]bridge.Tool)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	offered := ""
	update := func() {
		if tools, fingerprint := h.collectTools(ctx); fingerprint != offered {
			offered = fingerprint
			set(tools)
			h.listsChanged()
		}
	}
	update()
	var watching sync.WaitGroup
	watching.Go(func() {
		ticks := time.Tick(reloadInterval)
		for {
			select {
			case <-ticks:
				h.reload()
			case <-h.woken:
			case <-ctx.Done():
				return
			}
			update()
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// Close ends every plugin.
func (h *Host) Close() {
	h.late.close()
	for _, p := range h.loaded {
		if p.isOpen() {
			h.closing.Go(p.close)
		}
	}
	h.closing.Wait()
}
