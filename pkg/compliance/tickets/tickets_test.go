package tickets

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

const findingID = "0123456789abcdef"

// useSettings gives the test only these of the trackers' variables, each as "NAME=value".
func useSettings(t *testing.T, settings ...string) {
	t.Helper()
	for _, name := range []string{
		"GH_TOKEN", "GITHUB_TOKEN", "GITHUB_API_URL",
		"JIRA_BASE_URL", "JIRA_EMAIL", "JIRA_API_TOKEN", "JIRA_PROJECT_KEY",
	} {
		t.Setenv(name, "")
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestParseRemote(t *testing.T) {
	for remote, want := range map[string]string{
		"https://github.com/Acme/Shop.git":          "github.com acme/shop",
		"https://user:secret@github.com/acme/shop/": "github.com acme/shop",
		"ssh://git@github.com:22/acme/shop":         "github.com acme/shop",
		"git@github.com:acme/shop.git":              "github.com acme/shop",
		"git.example:/group/sub/shop":               "git.example group/sub/shop",
		"file://host/acme/shop":                     " ",
		"/srv/shop.git":                             " ",
		`C:\shop`:                                   " ",
		"":                                          " ",
	} {
		host, path := ParseRemote(remote)
		testkit.Equal(t, host+" "+path, want)
	}
}

func TestLocate(t *testing.T) {
	const remote, onGitHub = "git@github.com:acme/shop.git", " at https://api.github.com"
	const jiraSite = "JIRA_BASE_URL=Jira.example/"
	for _, c := range []struct{ settings, target, project, remote, want string }{
		{remote: remote, want: "acme/shop" + onGitHub},
		{remote: "ssh://git@ssh.github.com:443/acme/shop", want: "acme/shop" + onGitHub},
		{project: "Acme/Other", remote: remote, want: "acme/other" + onGitHub},
		{project: "https://github.com/acme/other", want: "acme/other" + onGitHub},
		{settings: "GITHUB_API_URL=git.example", project: "a/b", want: "a/b at https://git.example/api/v3"},
		{settings: "GITHUB_API_URL=http://127.0.0.1:1", project: "a/b", want: "a/b at http://127.0.0.1:1"},
		{settings: jiraSite, target: " JIRA ", project: "sec", want: "SEC at https://jira.example"},
		{settings: jiraSite + " JIRA_EMAIL=a JIRA_API_TOKEN=b JIRA_PROJECT_KEY='OPS'", want: "OPS at https://jira"},

		{remote: "git@git.example:acme/shop", want: "give targetRepo as owner/name"},
		{project: "acme/..", want: "give targetRepo as owner/name"},
		{settings: "GITHUB_API_URL=http://git.example", project: "a/b", want: "GITHUB_API_URL must be set"},
		{settings: "GITHUB_API_URL=https://a:b@git.example", project: "a/b", want: "GITHUB_API_URL must be set"},
		{settings: "GITHUB_API_URL=https://git.example?a=b", project: "a/b", want: "GITHUB_API_URL must be set"},
		{target: Jira, project: "SEC", want: "JIRA_BASE_URL must be set"},
		{settings: jiraSite, target: Jira, project: `SEC" OR`, want: "give the Jira project's key"},
		{target: "gitlab", want: `and not "gitlab"`},
	} {
		useSettings(t, strings.Fields(c.settings)...)
		destination, err := Locate(c.target, c.project, c.remote)
		got := destination.String()
		if err != nil {
			got = err.Error()
		}
		testkit.Contains(t, got, c.want)
	}
}

func TestOpenNeedsTheSameAddressAndAToken(t *testing.T) {
	useSettings(t, "GITHUB_API_URL=https://git.example/api/v1")
	_, err := Open(Destination{Target: GitHub, API: "https://old.example/api/v1", Project: "a/b"}, nil)
	testkit.Fails(t, err, "the settings now name https://git.example/api/v1")
	_, err = Open(Destination{Target: GitHub, API: "https://git.example/api/v1", Project: "a/b"}, nil)
	testkit.Fails(t, err, "there is no GH_TOKEN")
}

func TestMarkerIn(t *testing.T) {
	const line = markerName + ": " + findingID
	for body, want := range map[string]string{
		line:                                   findingID,
		"text\r\n" + line + " \r\nadded later": findingID,
		line + " in " + findingID:              findingID + " in " + findingID,
		markerName + ": ffffffffffffffff\n" + line: findingID,
		"> " + line: "",
		line + "0":  "",
	} {
		testkit.Equal(t, markerIn(body), want)
	}
}

func TestNoLiteralCanForgeAMarker(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"\n", "\r\n", "`", " ", "CN-", markerName, markerName + ": ffffffffffffffff", "cn-finding-id"}
	for range 500 {
		var literal strings.Builder
		for range random.IntN(6) {
			literal.WriteString(parts[random.IntN(len(parts))])
		}
		line := NewLine("", literal.String())
		testkit.Equal(t, markerIn(markdown(line)), "")
		testkit.Equal(t, markerIn(document([]Line{line}).plainText()), "")

		ticket := Ticket{FindingID: findingID, Source: findingID, Body: []Line{line}}
		testkit.Equal(t, markerIn(document(ticket.lines()).plainText()), ticket.Marker())
	}
}

func TestTheFirstOpenIssueStandsForItsMarker(t *testing.T) {
	const body = markerName + ": " + findingID
	all := Issues{}
	all.add("no marker", Issue{Number: 1})
	all.add(body, Issue{Number: 2, Closed: true})
	all.add(body, Issue{Number: 3})
	all.add(body, Issue{Number: 4})
	all.add(body, Issue{Number: 5, Closed: true})
	testkit.Equal(t, all, Issues{findingID: {FindingID: findingID, Number: 3}})
}

func TestRateLimit(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	retryAfter := func(value string) http.Header { return http.Header{"Retry-After": {value}} }
	quota := func(remaining string) http.Header {
		return http.Header{"X-Ratelimit-Reset": {"1000020"}, "X-Ratelimit-Remaining": {remaining}}
	}
	inAnHour := now.Add(time.Hour).UTC().Format(http.TimeFormat)
	for name, c := range map[string]struct {
		status, retries int
		header          http.Header
		body            string
		wait            time.Duration
		isLimited       bool
	}{
		"quota left":    {status: 200, header: quota("5")},
		"last of quota": {status: 200, header: quota("0"), wait: 21 * time.Second},
		"no permission": {status: 403},
		"quota used":    {status: 403, header: quota("0"), wait: 21 * time.Second, isLimited: true},
		"said in body":  {status: 403, body: "Secondary Rate Limit", wait: time.Minute, isLimited: true},
		"seconds":       {status: 429, header: retryAfter("30"), wait: 30 * time.Second, isLimited: true},
		"date":          {status: 429, header: retryAfter(inAnHour), wait: time.Hour, isLimited: true},
		"backoff":       {status: 429, retries: 3, header: retryAfter("0"), wait: 8 * time.Second, isLimited: true},
		"longest":       {status: 429, retries: 7, wait: 16 * time.Minute, isLimited: true},
	} {
		t.Run(name, func(t *testing.T) {
			response := &http.Response{StatusCode: c.status, Header: c.header}
			next, isLimited := rateLimit(response, []byte(c.body), c.retries, now)
			testkit.Equal(t, max(next.Sub(now), 0), c.wait)
			testkit.Equal(t, isLimited, c.isLimited)
		})
	}
}

func TestAnErrorHidesTheTokenAndSaysWhetherTheRequestWasRefused(t *testing.T) {
	c := connect(Destination{Project: "SEC"}, "me", "made-up-token", nil)
	_, encoded, _ := strings.Cut(c.authorization, " ")
	for status, wantRefused := range map[int]bool{0: false, 401: true, 404: true, 408: false, 422: true, 502: false} {
		err := c.cleanError(status, errors.New("echo made-up-token and "+encoded))
		testkit.Omits(t, err.Error(), "made-up-token", encoded)
		testkit.Equal(t, errors.Is(err, ErrRefused), wantRefused)
	}
}

// A scopedSite is Jira Cloud as a scoped token finds it.
type scopedSite struct{ created *string }

func (s scopedSite) RoundTrip(request *http.Request) (*http.Response, error) {
	const id = "11111111-2222-3333-4444-555555555555"
	answer := httptest.NewRecorder()
	path, isAtGateway := strings.CutPrefix(request.URL.String(), atlassianGateway+id+"/rest/api/3/")
	switch {
	case request.URL.String() == "https://shop.atlassian.net/_edge/tenant_info":
		fmt.Fprintf(answer, `{"cloudId": %q}`, id)
	case !isAtGateway:
		answer.WriteHeader(http.StatusUnauthorized)
	case path == "serverInfo":
		fmt.Fprint(answer, `{"baseUrl": "https://shop.atlassian.net"}`)
	default:
		body, _ := io.ReadAll(request.Body)
		*s.created = string(body)
		fmt.Fprint(answer, `{"key": "SEC-1"}`)
	}
	return answer.Result(), nil
}

func TestAScopedTokenGoesToTheGatewayAndLinksToTheSite(t *testing.T) {
	t.Setenv("JIRA_FIELDS", `{"priority": {"name": "High"}, "summary": "another"}`)
	for _, address := range []string{
		"https://shop.atlassian.net", atlassianGateway + "11111111-2222-3333-4444-555555555555",
	} {
		site := scopedSite{created: new(string)}
		tracker := &jira{connection: connect(Destination{Target: Jira, API: address, Project: "SEC"}, "a", "b", nil)}
		tracker.transport = site
		issue, err := tracker.Create(t.Context(), Ticket{Title: Line{Text: "approved"}})
		testkit.Check(t, err)
		testkit.Equal(t, issue.URL, "https://shop.atlassian.net/browse/SEC-1")
		testkit.Contains(t, *site.created, `"priority":{"name":"High"}`, `"summary":"approved"`)
	}
}
