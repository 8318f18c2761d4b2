package console

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/pkg/web"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// dashboards answers the compliance dashboard's requests. The command line links no scanner, so for each repository it
// runs `drawbridge compliance dashboard`, signs in there, and passes the requests on.
type dashboards struct {
	ctx     context.Context //nolint:containedctx // The children outlive the requests that start them.
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	byRepo map[string]http.Handler
}

func newDashboards(ctx context.Context) *dashboards {
	ctx, stop := context.WithCancel(ctx)
	return &dashboards{ctx: ctx, stop: stop, byRepo: map[string]http.Handler{}}
}

func (d *dashboards) close() {
	d.stop()
	d.running.Wait()
}

func (d *dashboards) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler, err := d.handlerFor(r.URL.Query().Get("repoPath"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	handler.ServeHTTP(w, r)
}

func (d *dashboards) handlerFor(repo string) (http.Handler, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if handler := d.byRepo[repo]; handler != nil {
		return handler, nil
	}
	// The path comes in an address, which another site could lead the person's tab to.
	shared, err := sharedPolicy()
	if err != nil {
		return nil, err
	}
	place, err := shared.Resolve(repo, policy.Read)
	if err != nil {
		return nil, errors.New("that folder is not an allowed one; add it under Access first")
	}
	handler, ended, err := d.start(place.Path)
	if err != nil {
		return nil, err
	}
	d.byRepo[repo] = handler
	d.running.Go(func() {
		<-ended
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.byRepo, repo)
	})
	return handler, nil
}

// start runs a repository's dashboard, and returns a handler that passes requests to it.
func (d *dashboards) start(repo string) (_ http.Handler, ended <-chan error, err error) {
	program, err := programs.FindBridge("compliance")
	if err != nil {
		return nil, nil, err
	}
	printed, stdout, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	var stderr reply.Tail
	cmd := exec.CommandContext(d.ctx, program.Path, "--verb", "dashboard", "--repo-path", repo)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	ended, err = sandbox.Tether(cmd)
	stdout.Close()
	if err != nil {
		return nil, nil, errors.Join(err, printed.Close())
	}
	// The pipe stays open for as long as the child runs, since that prints one more address.
	context.AfterFunc(d.ctx, func() { printed.Close() })
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if address, err := url.Parse(strings.TrimSpace(lines.Text())); err == nil && address.Scheme == "http" {
			key, err := web.SignIn(d.ctx, address)
			return proxyTo(address.Host, key), ended, err
		}
	}
	err = errors.Join(errors.New("the dashboard did not start"), <-ended)
	return nil, nil, failureOf(program, stderr.String(), err)
}

func proxyTo(host, key string) http.Handler {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: host})
		r.Out.Header.Del("Origin")
		r.Out.Header.Set("Authorization", "Bearer "+key)
	}}
}
