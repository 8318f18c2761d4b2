// Package tickets files tickets in GitHub Issues and Jira Cloud.
package tickets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The trackers.
const (
	GitHub = "github"
	Jira   = "jira"
)

// Label is on every ticket.
const Label = "compliance"

// A Ticket is part of a plan, whose id is a hash over it.
type Ticket struct {
	FindingID string `json:"findingId"`
	// Source tells apart the repositories that share a tracker, since they can have findings of one id.
	Source   string   `json:"source,omitempty"`
	Severity string   `json:"severity"`
	Title    Line     `json:"title"`
	Body     []Line   `json:"body"`
	Labels   []string `json:"labels"`
}

// A Line is our own words, and then text from outside, which no tracker may take for markup.
type Line struct {
	Words   string `json:"words,omitempty"`
	Literal string `json:"literal,omitempty"`
}

const markerName = "CN-FINDING-ID"

var (
	markerLine = lazy.Regexp(`(?m)^` + markerName + `: ([0-9a-f]{16}(?: in [0-9a-f]{16})?)\s*$`)
	markerLike = lazy.Regexp(`(?i)CN-FINDING-ID`)
)

// NewLine keeps outside text on one line, and unlike a marker.
func NewLine(words, literal string) Line {
	return Line{words, markerLike().ReplaceAllString(reply.Printable(literal), "CN FINDING ID")}
}

func (l Line) String() string { return strings.TrimSpace(l.Words + " " + l.Literal) }

// Marker is the same for two tickets only if one is a duplicate.
func (t Ticket) Marker() string { return strings.TrimSuffix(t.FindingID+" in "+t.Source, " in ") }

func (t Ticket) lines() []Line {
	return append(t.Body[:len(t.Body):len(t.Body)], Line{Words: markerName + ": " + t.Marker()})
}

// markerIn takes the last, since people add text after it.
func markerIn(body string) (marker string) {
	for _, found := range markerLine().FindAllStringSubmatch(body, -1) {
		marker = found[1]
	}
	return marker
}

// An Issue is a ticket in a tracker.
type Issue struct {
	FindingID string `json:"findingId"`
	URL       string `json:"url"`
	Number    int    `json:"number"`
	Key       string `json:"key,omitempty"`
	Closed    bool   `json:"closed,omitzero"`
}

// Issues are by their markers.
type Issues map[string]Issue

// add takes an issue that has a marker, and prefers an open one.
func (all Issues) add(body string, issue Issue) {
	marker := markerIn(body)
	if known, has := all[marker]; marker != "" && (!has || known.Closed && !issue.Closed) {
		issue.FindingID, _, _ = strings.Cut(marker, " ")
		all[marker] = issue
	}
}

// A Tracker is for one goroutine. Its methods wait out rate limits for as long as ctx allows.
type Tracker interface {
	// Existing gives the issues that have a marker.
	Existing(ctx context.Context) (Issues, error)
	// Labels makes those that the tracker lacks if create is set, and otherwise names them. Create leaves those off.
	Labels(ctx context.Context, wanted []string, create bool) (missing []string, err error)
	// Create may have filed the ticket in spite of an error, unless that wraps ErrRefused.
	Create(ctx context.Context, t Ticket) (Issue, error)
	Reopen(ctx context.Context, issue Issue) error
	// Lag is how long a new issue may be missing from Existing.
	Lag() time.Duration
}

// ErrRefused is wrapped by the error for a request that the tracker certainly did not carry out.
var ErrRefused = errors.New("the tracker refused")

// A Destination is where tickets go. It holds no token.
type Destination struct {
	Target string `json:"target"`
	// API is the tracker's address, and Project an owner/name or a project's key.
	API     string `json:"api"`
	Project string `json:"project"`
}

func (d Destination) String() string { return d.Project + " at " + d.API }

func variable(name string) string { return strings.Trim(strings.TrimSpace(os.Getenv(name)), `"'`) }

// credentials gives what signs in to a tracker, or says what is missing.
func credentials(target string) (user, token string, err error) {
	if target == GitHub {
		if token = cmp.Or(variable("GH_TOKEN"), variable("GITHUB_TOKEN")); token == "" {
			err = errors.New("there is no GH_TOKEN or GITHUB_TOKEN")
		}
	} else if user, token = variable("JIRA_EMAIL"), variable("JIRA_API_TOKEN"); user == "" || token == "" {
		err = errors.New("JIRA_EMAIL and JIRA_API_TOKEN are not both set")
	}
	return user, token, err
}

// CanSignIn gives nil if there is a token for a tracker.
func CanSignIn(target string) error {
	_, _, err := credentials(target)
	return err
}

// Usual gives Jira only if that alone has a token.
func Usual() string {
	if CanSignIn(GitHub) != nil && CanSignIn(Jira) == nil {
		return Jira
	}
	return GitHub
}

var (
	repoName   = lazy.Regexp(`^[a-z0-9_][a-z0-9_.-]*/\.*[a-z0-9_-][a-z0-9_.-]*$`)
	projectKey = lazy.Regexp(`^[A-Z][A-Z0-9_]*$`)
	remoteURL  = lazy.Regexp(
		`^(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]{2,}):/?)(.+?)(?:\.git)?/*$`,
	)
)

// ParseRemote gives the same host and path for every spelling of a git remote, and leaves out any token. A folder gives none.
func ParseRemote(remote string) (host, path string) {
	if found := remoteURL().FindStringSubmatch(
		strings.ToLower(strings.TrimSpace(remote)),
	); found != nil &&
		!strings.HasPrefix(found[0], "file:") {
		return found[1] + found[2], found[3]
	}
	return "", ""
}

// Locate takes a project as the caller gave it, if they did, and the repository's remote.
func Locate(target, project, remote string) (d Destination, err error) {
	d.Target = cmp.Or(strings.ToLower(strings.TrimSpace(target)), Usual())
	switch project = strings.TrimSpace(project); d.Target {
	case GitHub:
		api, err := address("GITHUB_API_URL", "https://api.github.com")
		if err != nil {
			return d, err
		}
		if api.Path == "" && !strings.HasPrefix(api.Host, "api.") && api.Scheme == "https" {
			api.Path = "/api/v3" // Enterprise Server
		}
		d.API, d.Project = api.String(), strings.ToLower(project)
		if host, path := ParseRemote(
			cmp.Or(project, remote),
		); host == strings.TrimPrefix(api.Hostname(), "api.") ||
			host == "ssh.github.com" && api.Host == "api.github.com" {
			d.Project = path
		}
		if !repoName().MatchString(d.Project) {
			return d, fmt.Errorf(
				"give targetRepo as owner/name; by default it is the git remote, if that is on the host of GITHUB_API_URL (%s)",
				api.Hostname(),
			)
		}
	case Jira:
		api, err := address("JIRA_BASE_URL", "")
		if err != nil {
			return d, err
		}
		if d.API, d.Project = api.String(), strings.ToUpper(
			cmp.Or(project, variable("JIRA_PROJECT_KEY")),
		); !projectKey().MatchString(
			d.Project,
		) {
			return d, errors.New("give the Jira project's key, such as SEC, as targetRepo or in JIRA_PROJECT_KEY")
		}
	default:
		return d, fmt.Errorf("the target is github or jira, and not %q", target)
	}
	return d, nil
}

// address refuses one to which a token would go in the clear.
func address(name, usual string) (*url.URL, error) {
	typed := strings.TrimRight(cmp.Or(variable(name), usual), "/")
	if typed != "" && !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	api, err := url.Parse(typed)
	if err != nil || api.Host == "" || api.User != nil || api.RawQuery != "" || api.Fragment != "" ||
		api.Scheme != "https" && (api.Scheme != "http" || !policy.IsLoopback(api.Hostname())) {
		return nil, fmt.Errorf("%s must be set to the tracker's https address, with no password in it", name)
	}
	api.Host = strings.ToLower(api.Host)
	return api, nil
}

// Open sends the token only to the address in the settings. It calls tell before each long wait.
func Open(d Destination, tell func(message string)) (Tracker, error) {
	if now, err := Locate(d.Target, d.Project, ""); err != nil || now != d {
		return nil, cmp.Or(
			err,
			fmt.Errorf("the plan is for %s, and the settings now name %s; make a new plan", d.API, now.API),
		)
	}
	user, token, err := credentials(d.Target)
	if err != nil {
		return nil, fmt.Errorf("%w in the bridge's environment", err)
	}
	c := connect(d, user, token, tell)
	if d.Target == Jira {
		return &jira{c}, nil
	}
	return newGitHub(c)
}
