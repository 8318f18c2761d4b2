package tickets

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// jira is the Tracker for Jira Cloud.
type jira struct {
	*connection
	// site is the address at which people see the issues. It is "" until the first call has found that out.
	site string
}

// atlassianGateway, with a site's cloud id after it, is the only address that takes a scoped or a service account's
// token.
const atlassianGateway = "https://api.atlassian.com/ex/jira/"

var cloudID = lazy.Regexp(`^[0-9a-f-]{36}$`)

// settle finds out, once, whether the token works at the site or only at the gateway, and which site a gateway stands
// for.
// If it cannot, the call that follows says why.
func (j *jira) settle(ctx context.Context) {
	if j.site != "" {
		return
	}
	j.site = j.API
	if strings.HasPrefix(j.API, atlassianGateway) {
		var server struct{ BaseURL string }
		if j.call(ctx, http.MethodGet, "serverInfo", nil, &server) == nil &&
			strings.HasPrefix(server.BaseURL, "https://") {
			j.site = server.BaseURL
		}
		return
	}
	if !strings.HasSuffix(j.API, ".atlassian.net") ||
		j.call(ctx, http.MethodGet, "project/"+j.Project, nil, nil) == nil {
		return
	}
	var tenant struct{ CloudID string }
	if j.callAt(ctx, http.MethodGet, j.API+"/_edge/tenant_info", nil, &tenant) == nil &&
		cloudID().MatchString(tenant.CloudID) {
		j.base = atlassianGateway + tenant.CloudID
	}
}

// Lag is long, since Jira can only be searched, and its index follows writes.
func (*jira) Lag() time.Duration { return 5 * time.Minute }

// call sends a request to a path of Jira's REST API, and decodes the answer. Both body and into may be nil.
func (j *jira) call(ctx context.Context, method, path string, body, into any) error {
	j.settle(ctx)
	return j.callAt(ctx, method, j.base+"/rest/api/3/"+path, body, into)
}

// callAt is call for a whole address.
func (j *jira) callAt(ctx context.Context, method, address string, body, into any) error {
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(sent))
	if err != nil {
		return j.cleanError(0, err)
	}
	request.Header = http.Header{
		"Accept":       {"application/json"},
		"Content-Type": {"application/json"},
		"User-Agent":   {"Drawbridge"},
	}
	response, err := (&http.Client{Transport: j.connection}).Do(request)
	if err != nil {
		return j.cleanError(0, err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // The connection has read it into memory.
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s from Jira: %s", response.Status, answer)
	} else if into != nil {
		err = json.Unmarshal(answer, into)
	}
	return j.cleanError(response.StatusCode, err)
}

// A node is part of a document in the Atlassian Document Format.
type node struct {
	Type    string `json:"type"`
	Version int    `json:"version,omitempty"`
	Text    string `json:"text,omitempty"`
	Marks   []node `json:"marks,omitempty"`
	Content []node `json:"content,omitempty"`
}

// plainText returns the node's text, with a line break after each block.
func (n node) plainText() string {
	text := n.Text
	for _, inner := range n.Content {
		text += inner.plainText()
	}
	if n.Type != "text" {
		text += "\n"
	}
	return text
}

// document returns the lines as paragraphs. Each literal is marked as code, in which it cannot mention, link or format.
func document(lines []Line) node {
	doc := node{Type: "doc", Version: 1}
	for _, line := range lines {
		content := []node{{Type: "text", Text: line.Text}}
		if line.Literal != "" {
			content = []node{
				{Type: "text", Text: line.Text + " "},
				{Type: "text", Text: line.Literal, Marks: []node{{Type: "code"}}},
			}
		}
		doc.Content = append(doc.Content, node{Type: "paragraph", Content: content})
	}
	return doc
}

// A jiraStatus is a state in a project's workflow. Projects name their own, so only its category is read.
type jiraStatus struct{ StatusCategory struct{ Key string } }

func (s jiraStatus) isClosed() bool { return s.StatusCategory.Key == "done" }

// issue returns the Issue for a key such as SEC-12.
func (j *jira) issue(findingID, key string) Issue {
	number, _ := strconv.Atoi(key[strings.LastIndex(key, "-")+1:])
	return Issue{FindingID: findingID, URL: j.site + "/browse/" + url.PathEscape(key), Number: number, Key: key}
}

// A searchPage is one page of the results of a search.
type searchPage struct {
	Issues []struct {
		Key    string
		Fields struct {
			Description node
			Status      jiraStatus
		}
	}
	NextPageToken string
	IsLast        bool
}

// Existing searches the project for issues that have our label or a marker.
func (j *jira) Existing(ctx context.Context) (Issues, error) {
	// With a wrong token, a search is served as if to a stranger, and finds nothing. Asking for the project fails.
	if err := j.call(ctx, http.MethodGet, "project/"+j.Project, nil, nil); err != nil {
		return nil, err
	}
	const jql = `project = "%s" AND (labels = "%s" OR description ~ "\"%s\"") ORDER BY created ASC`
	query := url.Values{
		"jql":        {fmt.Sprintf(jql, j.Project, Label, markerName)},
		"fields":     {"description,status"},
		"maxResults": {"100"},
	}
	all := Issues{}
	for range maxPages {
		var page searchPage
		if err := j.call(ctx, http.MethodGet, "search/jql?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		for _, found := range page.Issues {
			issue := j.issue("", found.Key)
			issue.Closed = found.Fields.Status.isClosed()
			all.add(found.Fields.Description.plainText(), issue)
		}
		if page.IsLast || page.NextPageToken == "" {
			return all, nil
		}
		query.Set("nextPageToken", page.NextPageToken)
	}
	return nil, fmt.Errorf("the search has more than %d pages", maxPages)
}

// Labels has nothing to do: in Jira a label exists by being used.
func (*jira) Labels(context.Context, []string, bool) ([]string, error) { return nil, nil }

// Create makes an issue for the ticket, of the type in JIRA_ISSUE_TYPE or else a Task. JIRA_FIELDS has any
// further fields that the project requires.
func (j *jira) Create(ctx context.Context, t Ticket) (Issue, error) {
	fields := map[string]any{
		"project":     map[string]string{"key": j.Project},
		"issuetype":   map[string]string{"name": cmp.Or(setting("JIRA_ISSUE_TYPE"), "Task")},
		"summary":     t.Title.String(),
		"description": document(t.lines()),
		"labels":      t.Labels,
	}
	var further map[string]any
	if err := json.Unmarshal([]byte(cmp.Or(strings.Trim(os.Getenv("JIRA_FIELDS"), " '"), "{}")), &further); err != nil {
		return Issue{}, refusedError{
			errors.New(`JIRA_FIELDS must be a JSON object, such as {"priority": {"name": "High"}}`),
		}
	}
	for name, value := range further {
		if fields[name] == nil { // What the person has approved stays.
			fields[name] = value
		}
	}
	var created struct{ Key string }
	err := j.call(ctx, http.MethodPost, "issue", map[string]any{"fields": fields}, &created)
	if err == nil && created.Key == "" {
		err = errors.New("the tracker's answer names no issue")
	}
	return j.issue(t.FindingID, created.Key), err
}

// SetClosed takes the first of the workflow's transitions that leads to a done status, or to another. To reopen it
// prefers one that leads to a new status.
func (j *jira) SetClosed(ctx context.Context, issue Issue, closed bool) error {
	var offered struct {
		Transitions []struct {
			ID string
			To jiraStatus
		}
	}
	path := "issue/" + url.PathEscape(issue.Key) + "/transitions"
	if err := j.call(ctx, http.MethodGet, path, nil, &offered); err != nil {
		return err
	}
	chosen := ""
	for _, transition := range offered.Transitions {
		isPreferred := !closed && transition.To.StatusCategory.Key == "new"
		if isPreferred || chosen == "" && transition.To.isClosed() == closed {
			chosen = transition.ID
		}
	}
	if chosen == "" {
		verb := map[bool]string{true: "close", false: "reopen"}[closed]
		return refusedError{fmt.Errorf("the workflow of %s has no way to %s it", issue.Key, verb)}
	}
	return j.call(ctx, http.MethodPost, path, map[string]any{"transition": map[string]string{"id": chosen}}, nil)
}
