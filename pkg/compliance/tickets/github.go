package tickets

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

type gitHub struct {
	*connection
	client      *github.Client
	owner, name string
	// labels are by their names in lower case.
	labels map[string]*github.Label
}

func newGitHub(c *connection) (Tracker, error) {
	client, err := github.NewClient(
		github.WithTransport(c),
		github.WithURLs(new(c.API+"/"), nil),
		github.WithDisableRateLimitCheck(),
		github.WithUserAgent("Drawbridge"),
	)
	owner, name, _ := strings.Cut(c.Project, "/")
	return &gitHub{c, client, owner, name, map[string]*github.Label{}}, err
}

// Lag allows for a request that is still being carried out. The list of issues, unlike a search, does not lag.
func (*gitHub) Lag() time.Duration { return 15 * time.Second }

func (g *gitHub) checked(response *github.Response, err error) error {
	if response != nil {
		return g.failure(response.StatusCode, err)
	}
	return g.failure(0, err)
}

var nextLink = lazy.Regexp(`<([^>]+)>\s*;\s*rel="next"`)

// pages follows the Link header as it is, since GitHub pages some lists by number and some by cursor.
func pages[T any](ctx context.Context, g *gitHub, address string, take func(T)) error {
	for range mostPages {
		request, err := g.client.NewRequest(ctx, http.MethodGet, address, nil)
		if err != nil {
			return g.failure(0, err)
		}
		var page []T
		response, err := g.client.Do(request, &page)
		if err != nil {
			return g.checked(response, err)
		}
		for _, item := range page {
			take(item)
		}
		next := nextLink().FindStringSubmatch(response.Header.Get("Link"))
		if next == nil {
			return nil
		}
		address = next[1]
	}
	return fmt.Errorf("the list has more than %d pages", mostPages)
}

// A listed issue has only the fields that are needed. Gitea gives some others in another form.
type listed struct {
	Number      int
	Body, State string
	URL         string    `json:"html_url"`
	Pull        *struct{} `json:"pull_request"`
}

func (g *gitHub) Existing(ctx context.Context) (Issues, error) {
	all := Issues{}
	// Oldest first, so that an issue which is opened meanwhile shifts no page.
	return all, pages(
		ctx,
		g,
		"repos/"+g.Project+"/issues?state=all&per_page=100&sort=created&direction=asc",
		func(issue listed) {
			if issue.Pull == nil {
				all.add(issue.Body, Issue{URL: issue.URL, Number: issue.Number, Closed: issue.State == "closed"})
			}
		},
	)
}

func (g *gitHub) Labels(ctx context.Context, wanted []string, create bool) (missing []string, err error) {
	err = pages(
		ctx,
		g,
		"repos/"+g.Project+"/labels?per_page=100",
		func(label *github.Label) { g.labels[strings.ToLower(label.GetName())] = label },
	)
	for _, name := range wanted {
		switch {
		case err != nil || g.labels[name] != nil:
		case create:
			var response *github.Response
			g.labels[name], response, err = g.client.Issues.CreateLabel(
				ctx,
				g.owner,
				g.name,
				github.CreateIssueLabelRequest{Name: name, Color: new("5319e7")},
			)
			err = g.checked(response, err)
		default:
			missing = append(missing, name)
		}
	}
	return missing, err
}

func markdown(l Line) string {
	if l.Literal == "" {
		return l.Words
	}
	return strings.TrimSpace(l.Words + " " + reply.CodeSpan(l.Literal))
}

func (g *gitHub) Create(ctx context.Context, t Ticket) (Issue, error) {
	var paragraphs []string
	for _, line := range t.lines() {
		paragraphs = append(paragraphs, markdown(line))
	}
	labels := []any{}
	for _, name := range t.Labels {
		if label := g.labels[name]; label != nil &&
			strings.HasSuffix(g.API, "/api/v1") { // Gitea, which differs only in this
			labels = append(labels, label.GetID())
		} else if label != nil {
			labels = append(labels, label.GetName())
		}
	}
	made, err := g.change(
		ctx,
		http.MethodPost,
		"",
		map[string]any{"title": markdown(t.Title), "body": strings.Join(paragraphs, "\n\n"), "labels": labels},
	)
	return Issue{FindingID: t.FindingID, URL: made.URL, Number: made.Number}, err
}

func (g *gitHub) Reopen(ctx context.Context, issue Issue) error {
	_, err := g.change(
		ctx,
		http.MethodPatch,
		fmt.Sprint("/", issue.Number),
		github.UpdateIssueRequest{State: new("open")},
	)
	return err
}

func (g *gitHub) change(ctx context.Context, method, path string, body any) (changed listed, err error) {
	request, err := g.client.NewRequest(ctx, method, "repos/"+g.Project+"/issues"+path, body)
	if err != nil {
		return changed, g.failure(0, err)
	}
	response, err := g.client.Do(request, &changed)
	if err == nil && changed.Number == 0 {
		err = errors.New("the tracker's answer names no issue")
	}
	return changed, g.checked(response, err)
}
