package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const trackerToken = "made-up-value-0123"

// A tracker stands in for GitHub and Jira Cloud, as their documents describe them.
type tracker struct {
	url string

	mu     sync.Mutex
	issues []*issue
	labels []string
	// writes are the times of the requests that would change something.
	writes []time.Time
	// hooks each get one request that creates an issue, and may let it through.
	hooks []func(w http.ResponseWriter, through func(http.ResponseWriter))
	// lag is how long Jira's search takes to show an issue.
	lag time.Duration
}

type issue struct {
	title  string
	body   any
	labels []string
	closed bool
	isPull bool
	made   time.Time
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func bodyOf[T any](r *http.Request) (body T) {
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

func newTracker(t testing.TB) *tracker {
	t.Helper()
	tr, mux := &tracker{}, http.NewServeMux()
	tr.asGitHub(mux)
	tr.asJira(mux)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		if _, password, _ := r.BasicAuth(); password != trackerToken &&
			r.Header.Get("Authorization") != "Bearer "+trackerToken {
			respond(
				w,
				http.StatusUnauthorized,
				args{"message": "Bad credentials: " + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")},
			)
			return
		}
		if r.Method != http.MethodGet {
			tr.writes = append(tr.writes, time.Now())
		}
		through := func(w http.ResponseWriter) { mux.ServeHTTP(w, r) }
		if r.Method == http.MethodPost && strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "s"), "/issue") &&
			len(tr.hooks) > 0 {
			hook := tr.hooks[0]
			tr.hooks = tr.hooks[1:]
			hook(w, through)
		} else {
			through(w)
		}
	}))
	t.Cleanup(server.Close)
	tr.url = server.URL
	return tr
}

// with runs a function while no request does.
func (tr *tracker) with(do func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	do()
}

func (tr *tracker) filed() (all []issue) {
	tr.with(func() {
		for _, i := range tr.issues {
			all = append(all, *i)
		}
	})
	return all
}

func (tr *tracker) gitHubEnv() []string {
	return []string{"GITHUB_API_URL=" + tr.url, "GH_TOKEN=" + trackerToken}
}

func (tr *tracker) asGitHub(mux *http.ServeMux) {
	shown := func(n int) args {
		i := tr.issues[n-1]
		all := args{
			"number":   n,
			"html_url": fmt.Sprint(tr.url, "/acme/shop/issues/", n),
			"body":     i.body,
			"state":    "open",
		}
		if i.closed {
			all["state"] = "closed"
		}
		if i.isPull {
			all["pull_request"] = args{}
		}
		return all
	}
	list := func(w http.ResponseWriter, r *http.Request) {
		query, page := r.URL.Query(), []args{}
		after, _ := strconv.Atoi(query.Get("after"))
		size, _ := strconv.Atoi(query.Get("per_page"))
		end := min(after+size, len(tr.issues))
		for n := after + 1; n <= end; n++ {
			if query.Get("state") == "all" || !tr.issues[n-1].closed {
				page = append(page, shown(n))
			}
		}
		if query.Set("after", strconv.Itoa(end)); end < len(tr.issues) {
			w.Header().Set(
				"Link",
				fmt.Sprintf(
					`<%s/first>; rel="first", <%[1]s/repositories/7/issues?%s>; rel="next"`,
					tr.url,
					query.Encode(),
				),
			)
		}
		respond(w, http.StatusOK, page)
	}
	mux.HandleFunc("GET /repos/acme/shop/issues", list)
	mux.HandleFunc("GET /repositories/7/issues", list)
	mux.HandleFunc("POST /repos/acme/shop/issues", func(w http.ResponseWriter, r *http.Request) {
		sent := bodyOf[struct {
			Title, Body string
			Labels      []string
		}](r)
		if sent.Title == "" || len(sent.Title) > 256 || len(sent.Body) > 65536 {
			respond(w, http.StatusUnprocessableEntity, args{"message": "Validation Failed"})
			return
		}
		tr.issues = append(tr.issues, &issue{title: sent.Title, body: sent.Body, labels: sent.Labels})
		respond(w, http.StatusCreated, shown(len(tr.issues)))
	})
	mux.HandleFunc("PATCH /repos/acme/shop/issues/{n}", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		tr.issues[n-1].closed = bodyOf[args](r)["state"] != "open"
		respond(w, http.StatusOK, shown(n))
	})
	mux.HandleFunc("GET /repos/acme/shop/labels", func(w http.ResponseWriter, _ *http.Request) {
		all := []args{}
		for _, name := range tr.labels {
			all = append(all, args{"name": name})
		}
		respond(w, http.StatusOK, all)
	})
	mux.HandleFunc("POST /repos/acme/shop/labels", func(w http.ResponseWriter, r *http.Request) {
		label := bodyOf[args](r)
		tr.labels = append(tr.labels, fmt.Sprint(label["name"]))
		respond(w, http.StatusCreated, label)
	})
}

func (tr *tracker) jiraEnv() []string {
	return []string{
		"JIRA_BASE_URL=" + tr.url + "/",
		"JIRA_EMAIL=test@example.com",
		"JIRA_API_TOKEN=" + trackerToken,
		"JIRA_PROJECT_KEY=sec",
	}
}

func (tr *tracker) asJira(mux *http.ServeMux) {
	category := func(key string) args { return args{"statusCategory": args{"key": key}} }
	mux.HandleFunc(
		"GET /rest/api/3/project/SEC",
		func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusOK, args{}) },
	)
	mux.HandleFunc("GET /rest/api/3/search/jql", func(w http.ResponseWriter, r *http.Request) {
		query, found := r.URL.Query(), []args{}
		if !strings.HasPrefix(query.Get("jql"), `project = "SEC"`) || query.Get("fields") != "description,status" {
			respond(w, http.StatusBadRequest, args{"errorMessages": []string{"unbounded, or no fields"}})
			return
		}
		n, _ := strconv.Atoi(query.Get("nextPageToken")) // a page is short: one issue at most
		if n < len(tr.issues) && time.Since(tr.issues[n].made) > tr.lag {
			i := tr.issues[n]
			status := category("new")
			if i.closed {
				status = category("done")
			}
			found = append(
				found,
				args{
					"key": fmt.Sprint("SEC-", n+1),
					"fields": args{
						"description": i.body,
						"status":      status,
					},
				},
			)
		}
		respond(
			w,
			http.StatusOK,
			args{"issues": found, "isLast": n+1 >= len(tr.issues), "nextPageToken": strconv.Itoa(n + 1)},
		)
	})
	mux.HandleFunc("POST /rest/api/3/issue", func(w http.ResponseWriter, r *http.Request) {
		sent := bodyOf[struct {
			Fields struct {
				Summary     string
				Labels      []string
				Description args
			}
		}](r).Fields
		document, _ := json.Marshal(sent.Description)
		if len(sent.Summary) > 255 || strings.Contains(sent.Summary, "\n") ||
			slices.ContainsFunc(sent.Labels, func(l string) bool { return strings.Contains(l, " ") }) ||
			sent.Description["type"] != "doc" ||
			sent.Description["version"] != 1.0 ||
			strings.Contains(string(document), `{"type":"text"}`) {
			respond(w, http.StatusBadRequest, args{"errors": args{"fields": "not valid"}})
			return
		}
		tr.issues = append(
			tr.issues,
			&issue{title: sent.Summary, body: sent.Description, labels: sent.Labels, made: time.Now()},
		)
		respond(w, http.StatusCreated, args{"key": fmt.Sprint("SEC-", len(tr.issues))})
	})
	mux.HandleFunc("/rest/api/3/issue/{key}/transitions", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			respond(
				w,
				http.StatusOK,
				args{"transitions": []args{{"id": "1", "to": category("done")}, {"id": "2", "to": category("new")}}},
			)
			return
		}
		n, _ := strconv.Atoi(strings.TrimPrefix(r.PathValue("key"), "SEC-"))
		tr.issues[n-1].closed = bodyOf[map[string]args](r)["transition"]["id"] != "2"
		w.WriteHeader(http.StatusNoContent)
	})
}

func limited(status int, headers ...string) func(http.ResponseWriter, func(http.ResponseWriter)) {
	return func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], strings.ReplaceAll(pair[1], "SOON", fmt.Sprint(time.Now().Unix()+2)))
		}
		respond(w, status, args{"message": "Slow down"})
	}
}

func loseTheReply(_ http.ResponseWriter, through func(http.ResponseWriter)) {
	through(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

func letThrough(w http.ResponseWriter, through func(http.ResponseWriter)) { through(w) }
