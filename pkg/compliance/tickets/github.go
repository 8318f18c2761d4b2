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

// gitHub is the Tracker for GitHub Issues, and for Gitea.
type gitHub struct {
	*connection
	client      *github.Client
	owner, name string
	// labels holds the repository's labels by their names in lower case. Labels fills it.
	labels map[string]*github.Label
}

func newGitHub(c *connection) (Tracker, error) {
	client, err := github.NewClient(
		github.WithTransport(c),
		github.WithURLs(new(c.API+"/"), nil),
		github.WithDisableRateLimitCheck(), // The connection waits instead.
		github.WithUserAgent("Drawbridge"),
	)
	owner, name, _ := strings.Cut(c.Project, "/")
	return &gitHub{connection: c, client: client, owner: owner, name: name, labels: map[string]*github.Label{}}, err
}

// Lag allows for a request that is still being carried out. The list of issues, unlike a search, does not lag.
func (*gitHub) Lag() time.Duration { return 15 * time.Second }

// responseError applies cleanError to the result of a call of the client. The response may be nil.
func (g *gitHub) responseError(response *github.Response, err error) error {
	if response == nil {
		return g.cleanError(0, err)
	}
	return g.cleanError(response.StatusCode, err)
}

var nextLink = lazy.Regexp(`<([^>]+)>\s*;\s*rel="next"`)

// eachListed calls visit for each item on every page of a list. It follows the Link header as it is, since GitHub pages
// some lists by number and some by cursor.
func eachListed[T any](ctx context.Context, g *gitHub, address string, visit func(T)) error {
	for range maxPages {
		request, err := g.client.NewRequest(ctx, http.MethodGet, address, nil)
		if err != nil {
			return g.cleanError(0, err)
		}
		var page []T
		response, err := g.client.Do(request, &page)
		if err != nil {
			return g.responseError(response, err)
		}
		for _, item := range page {
			visit(item)
		}
		next := nextLink().FindStringSubmatch(response.Header.Get("Link"))
		if next == nil {
			return nil
		}
		address = next[1]
	}
	return fmt.Errorf("the list has more than %d pages", maxPages)
}

// A gitHubIssue has only those fields of an issue that are needed, since Gitea sends some others in another form.
type gitHubIssue struct {
	Number      int
	Body, State string
	URL         string    `json:"html_url"`
	Pull        *struct{} `json:"pull_request"`
}

// Existing lists all of the repository's issues, and leaves out its pull requests.
func (g *gitHub) Existing(ctx context.Context) (Issues, error) {
	// The oldest come first, so that an issue which is opened meanwhile shifts no page.
	address := "repos/" + g.Project + "/issues?state=all&per_page=100&sort=created&direction=asc"
	all := Issues{}
	err := eachListed(ctx, g, address, func(issue gitHubIssue) {
		if issue.Pull == nil {
			all.add(issue.Body, Issue{URL: issue.URL, Number: issue.Number, Closed: issue.State == "closed"})
		}
	})
	return all, err
}

// Labels reads the repository's labels, and creates or returns the wanted ones that it lacks.
func (g *gitHub) Labels(ctx context.Context, wanted []string, create bool) (missing []string, err error) {
	err = eachListed(ctx, g, "repos/"+g.Project+"/labels?per_page=100", func(label *github.Label) {
		g.labels[strings.ToLower(label.GetName())] = label
	})
	if err != nil {
		return nil, err
	}
	for _, name := range wanted {
		if g.labels[name] != nil {
			continue
		}
		if !create {
			missing = append(missing, name)
			continue
		}
		request := github.CreateIssueLabelRequest{Name: name, Color: new("5319e7")}
		label, response, err := g.client.Issues.CreateLabel(ctx, g.owner, g.name, request)
		if err != nil {
			return nil, g.responseError(response, err)
		}
		g.labels[name] = label
	}
	return missing, nil
}

// markdown returns a line with its literal as a code span, in which it cannot mention, link or format.
func markdown(l Line) string {
	if l.Literal == "" {
		return l.Text
	}
	return strings.TrimSpace(l.Text + " " + reply.CodeSpan(l.Literal))
}

// Create opens an issue for the ticket, with those of its labels that exist.
func (g *gitHub) Create(ctx context.Context, t Ticket) (Issue, error) {
	var paragraphs []string
	for _, line := range t.lines() {
		paragraphs = append(paragraphs, markdown(line))
	}
	created, err := g.writeIssue(ctx, http.MethodPost, "", map[string]any{
		"title":  markdown(t.Title),
		"body":   strings.Join(paragraphs, "\n\n"),
		"labels": g.labelReferences(t.Labels),
	})
	return Issue{FindingID: t.FindingID, URL: created.URL, Number: created.Number}, err
}

// labelReferences returns the labels that exist as a request names them: by name for GitHub, and by id for Gitea.
func (g *gitHub) labelReferences(names []string) []any {
	isGitea := strings.HasSuffix(g.API, "/api/v1")
	references := []any{}
	for _, name := range names {
		label := g.labels[name]
		if label == nil {
			continue
		}
		if isGitea {
			references = append(references, label.GetID())
		} else {
			references = append(references, label.GetName())
		}
	}
	return references
}

// SetClosed sets the issue's state.
func (g *gitHub) SetClosed(ctx context.Context, issue Issue, closed bool) error {
	update := github.UpdateIssueRequest{State: new("open")}
	if closed {
		update.State = new("closed")
	}
	_, err := g.writeIssue(ctx, http.MethodPatch, fmt.Sprint("/", issue.Number), update)
	return err
}

// writeIssue sends a request to a path below the repository's issues, and returns the issue in the answer.
func (g *gitHub) writeIssue(ctx context.Context, method, path string, body any) (gitHubIssue, error) {
	var issue gitHubIssue
	request, err := g.client.NewRequest(ctx, method, "repos/"+g.Project+"/issues"+path, body)
	if err != nil {
		return issue, g.cleanError(0, err)
	}
	response, err := g.client.Do(request, &issue)
	if err == nil && issue.Number == 0 {
		err = errors.New("the tracker's answer names no issue")
	}
	return issue, g.responseError(response, err)
}
