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
	"strconv"
	"strings"
	"time"
)

type jira struct{ *connection }

// Lag is long, since Jira can only be searched, and its index follows writes.
func (*jira) Lag() time.Duration { return 5 * time.Minute }

func (j *jira) call(ctx context.Context, method, path string, body, into any) error {
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, j.API+"/rest/api/3/"+path, bytes.NewReader(sent))
	if err != nil {
		return j.failure(0, err)
	}
	request.Header = http.Header{
		"Accept":       {"application/json"},
		"Content-Type": {"application/json"},
		"User-Agent":   {"Drawbridge"},
	}
	response, err := (&http.Client{Transport: j.connection}).Do(request)
	if err != nil {
		return j.failure(0, err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // it is in memory
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s from Jira: %s", response.Status, answer)
	} else if into != nil {
		err = json.Unmarshal(answer, into)
	}
	return j.failure(response.StatusCode, err)
}

// A node is part of a document in Atlassian's format.
type node struct {
	Type    string `json:"type"`
	Version int    `json:"version,omitempty"`
	Text    string `json:"text,omitempty"`
	Marks   []node `json:"marks,omitempty"`
	Content []node `json:"content,omitempty"`
}

func (n node) plain() string {
	words := n.Text
	for _, inner := range n.Content {
		words += inner.plain()
	}
	if n.Type != "text" {
		words += "\n"
	}
	return words
}

type jiraStatus struct{ StatusCategory struct{ Key string } }

func (s jiraStatus) isClosed() bool { return s.StatusCategory.Key == "done" }

func (j *jira) issue(findingID, key string) Issue {
	number, _ := strconv.Atoi(key[strings.LastIndex(key, "-")+1:])
	return Issue{FindingID: findingID, URL: j.API + "/browse/" + url.PathEscape(key), Number: number, Key: key}
}

func (j *jira) Existing(ctx context.Context) (Issues, error) {
	// A search with a wrong token is served as if by a stranger, and finds nothing.
	if err := j.call(ctx, http.MethodGet, "project/"+j.Project, nil, nil); err != nil {
		return nil, err
	}
	all, query := Issues{}, url.Values{
		"jql": {
			fmt.Sprintf(
				`project = "%s" AND (labels = "%s" OR description ~ "\"%s\"") ORDER BY created ASC`,
				j.Project,
				Label,
				markerName,
			),
		},
		"fields":     {"description,status"},
		"maxResults": {"100"},
	}
	for range mostPages {
		var page struct {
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
		if err := j.call(ctx, http.MethodGet, "search/jql?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		for _, found := range page.Issues {
			issue := j.issue("", found.Key)
			issue.Closed = found.Fields.Status.isClosed()
			all.add(found.Fields.Description.plain(), issue)
		}
		if page.IsLast || page.NextPageToken == "" {
			return all, nil
		}
		query.Set("nextPageToken", page.NextPageToken)
	}
	return nil, fmt.Errorf("the search has more than %d pages", mostPages)
}

// Labels has nothing to do: in Jira a label exists by being used.
func (*jira) Labels(context.Context, []string, bool) ([]string, error) { return nil, nil }

func (j *jira) Create(ctx context.Context, t Ticket) (Issue, error) {
	document := node{Type: "doc", Version: 1}
	for _, line := range t.lines() {
		paragraph := node{Type: "paragraph"}
		if line.Literal == "" {
			paragraph.Content = []node{{Type: "text", Text: line.Words}}
		} else {
			paragraph.Content = []node{
				{Type: "text", Text: line.Words + " "},
				{Type: "text", Text: line.Literal, Marks: []node{{Type: "code"}}},
			}
		}
		document.Content = append(document.Content, paragraph)
	}
	var made struct{ Key string }
	err := j.call(ctx, http.MethodPost, "issue", map[string]any{"fields": map[string]any{
		"project": map[string]string{
			"key": j.Project,
		},
		"issuetype":   map[string]string{"name": cmp.Or(variable("JIRA_ISSUE_TYPE"), "Task")},
		"summary":     t.Title.String(),
		"description": document,
		"labels":      t.Labels,
	}}, &made)
	if err == nil && made.Key == "" {
		err = errors.New("the tracker's answer names no issue")
	}
	return j.issue(t.FindingID, made.Key), err
}

func (j *jira) Reopen(ctx context.Context, issue Issue) error {
	var offered struct {
		Transitions []struct {
			ID string
			To jiraStatus
		}
	}
	path, chosen := "issue/"+url.PathEscape(issue.Key)+"/transitions", ""
	if err := j.call(ctx, http.MethodGet, path, nil, &offered); err != nil {
		return err
	}
	for _, transition := range offered.Transitions {
		if transition.To.StatusCategory.Key == "new" || chosen == "" && !transition.To.isClosed() {
			chosen = transition.ID
		}
	}
	if chosen == "" {
		return unsent{fmt.Errorf("the workflow of %s has no way to reopen it", issue.Key)}
	}
	return j.call(ctx, http.MethodPost, path, map[string]any{"transition": map[string]string{"id": chosen}}, nil)
}
