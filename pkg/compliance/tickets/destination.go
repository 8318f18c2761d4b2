package tickets

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Destination is where tickets go. It holds no token.
type Destination struct {
	Target string `json:"target"`
	// API is the tracker's address, and Project an owner/name or a project's key.
	API     string `json:"api"`
	Project string `json:"project"`
}

// String names the project and the tracker for the person.
func (d Destination) String() string {
	if !d.IsNamed() {
		return "no destination yet"
	}
	return d.Project + " at " + d.API
}

// IsNamed reports whether the destination has all that filing needs.
func (d Destination) IsNamed() bool { return d.API != "" && d.Project != "" }

// ErrUnnamed is wrapped by Locate's error if a part of the destination is only missing, and none is wrong.
var ErrUnnamed = errors.New("there is no destination")

// Locate returns where tickets go, from the caller's choices and the environment. An empty target means the tracker
// that has a token. An empty project means the repository's git remote for GitHub, and JIRA_PROJECT_KEY for Jira. With
// an error, the destination holds what could be worked out.
func Locate(target, project, remote string) (Destination, error) {
	project = strings.TrimSpace(project)
	switch kind := cmp.Or(strings.ToLower(strings.TrimSpace(target)), defaultTarget()); kind {
	case GitHub:
		return locateGitHub(project, remote)
	case Jira:
		return locateJira(project)
	default:
		return Destination{Target: kind}, fmt.Errorf("the target is github or jira, and not %q", target)
	}
}

var (
	repoName   = lazy.Regexp(`^[a-z0-9_][a-z0-9_.-]*/\.*[a-z0-9_-][a-z0-9_.-]*$`)
	projectKey = lazy.Regexp(`^[A-Z][A-Z0-9_]*$`)
	// remoteURL captures the host of "scheme://user@host:port/path", or of "user@host:path", and then the path.
	remoteURL = lazy.Regexp(`^(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]{2,}):/?)` +
		`(.+?)(?:\.git)?/*$`)
)

// locateGitHub is Locate for GitHub. The project may also be a URL. A URL or a remote counts only if it is on the
// API's own site.
func locateGitHub(project, remote string) (Destination, error) {
	api, err := apiAddress("GITHUB_API_URL", "https://api.github.com")
	if err != nil {
		return Destination{Target: GitHub}, err
	}
	if api.Path == "" && !strings.HasPrefix(api.Host, "api.") && api.Scheme == "https" {
		api.Path = "/api/v3" // This is where Enterprise Server has its API.
	}
	d := Destination{Target: GitHub, API: api.String(), Project: strings.ToLower(project)}
	host, path := ParseRemote(cmp.Or(project, remote))
	if host == strings.TrimPrefix(api.Hostname(), "api.") || host == "ssh.github.com" && api.Host == "api.github.com" {
		d.Project = path
	}
	if !repoName().MatchString(d.Project) {
		err = fmt.Errorf("give targetRepo as owner/name; by default it is the git remote, "+
			"if that is on the host of GITHUB_API_URL (%s)", api.Hostname())
	}
	if err != nil && project == "" {
		return Destination{Target: GitHub, API: d.API}, fmt.Errorf("%w: %w", ErrUnnamed, err)
	}
	return d, err
}

// locateJira is Locate for Jira.
func locateJira(project string) (Destination, error) {
	errKey := errors.New("give the Jira project's key, such as SEC, as targetRepo or in JIRA_PROJECT_KEY")
	d := Destination{Target: Jira, Project: strings.ToUpper(cmp.Or(project, setting("JIRA_PROJECT_KEY")))}
	api, err := apiAddress("JIRA_BASE_URL", "")
	if err == nil {
		d.API = api.String()
	}
	switch {
	case d.Project != "" && !projectKey().MatchString(d.Project):
		return d, errKey
	case err != nil && setting("JIRA_BASE_URL") == "":
		return d, fmt.Errorf("%w: %w", ErrUnnamed, err)
	case err == nil && d.Project == "":
		return d, fmt.Errorf("%w: %w", ErrUnnamed, errKey)
	}
	return d, err
}

// ParseRemote returns the same host and path for every spelling of a git remote, without any token. For a remote that
// is a folder, both are empty.
func ParseRemote(remote string) (host, path string) {
	remote = strings.ToLower(strings.TrimSpace(remote))
	found := remoteURL().FindStringSubmatch(remote)
	if found == nil || strings.HasPrefix(remote, "file:") {
		return "", ""
	}
	return cmp.Or(found[1], found[2]), found[3]
}

// apiAddress returns the tracker's address from an environment variable. It refuses one to which a token would go over
// a network unencrypted.
func apiAddress(variable, fallback string) (*url.URL, error) {
	typed := strings.TrimRight(cmp.Or(setting(variable), fallback), "/")
	if typed != "" && !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	api, err := url.Parse(typed)
	if err != nil || !isPlainAndPrivate(api) {
		return nil, fmt.Errorf("%s must be set to the tracker's https address, with no password in it", variable)
	}
	api.Host = strings.ToLower(api.Host)
	return api, nil
}

// isPlainAndPrivate reports whether an address is only a host and a path, and is either https or on this machine.
func isPlainAndPrivate(api *url.URL) bool {
	isPlain := api.Host != "" && api.User == nil && api.RawQuery == "" && api.Fragment == ""
	isPrivate := api.Scheme == "https" || api.Scheme == "http" && policy.IsLoopback(api.Hostname())
	return isPlain && isPrivate
}

// setting returns an environment variable, without spaces or quotes around it.
func setting(name string) string { return strings.Trim(strings.TrimSpace(os.Getenv(name)), `"'`) }

// credentials returns what signs in to a kind of tracker, or an error that names what is missing. GitHub has no user.
func credentials(target string) (user, token string, err error) {
	if target == GitHub {
		token = cmp.Or(setting("GH_TOKEN"), setting("GITHUB_TOKEN"))
		if token == "" {
			return "", "", errors.New("there is no GH_TOKEN or GITHUB_TOKEN")
		}
		return "", token, nil
	}
	user, token = setting("JIRA_EMAIL"), setting("JIRA_API_TOKEN")
	if user == "" || token == "" {
		return "", "", errors.New("JIRA_EMAIL and JIRA_API_TOKEN are not both set")
	}
	return user, token, nil
}

// CheckCredentials returns an error unless the environment has a token for a kind of tracker.
func CheckCredentials(target string) error {
	_, _, err := credentials(target)
	return err
}

// defaultTarget returns Jira if only Jira has a token, and otherwise GitHub.
func defaultTarget() string {
	if CheckCredentials(GitHub) != nil && CheckCredentials(Jira) == nil {
		return Jira
	}
	return GitHub
}
