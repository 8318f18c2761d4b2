package tab

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	slowRequest              = time.Second
	mostEvents, mostRequests = 1000, 2000
	longestText              = 2000
)

// An Event is something that happened in a window, or with no Window in an app's main process.
type Event struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	Window int       `json:"windowId,omitzero"`
	// Kind is console, exception, failed_request, slow_request or dialog.
	Kind  string `json:"kind"`
	Level string `json:"level"`
	Text  string `json:"text"`
}

// IsTrouble tells errors and warnings from chatter.
func (e Event) IsTrouble() bool { return e.Level == "error" || e.Level == "warning" }

// A Log keeps the last events, masked. Chatter has a share of its own, so that it pushes out no error. The zero Log is ready.
type Log struct {
	mu      sync.Mutex
	last    int64
	dropped int64 // the newest that has been
	kept    map[bool][]Event
}

// Add numbers an event.
func (l *Log) Add(e Event) {
	e.Time, e.Text = time.Now().Truncate(time.Millisecond), redact.Clip(e.Text, longestText)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.kept == nil {
		l.kept = map[bool][]Event{}
	}
	l.last++
	e.Seq = l.last
	share := l.kept[e.IsTrouble()]
	if share = append(share, e); len(share) > mostEvents {
		l.dropped, share = max(l.dropped, share[0].Seq), share[1:]
	}
	l.kept[e.IsTrouble()] = share
}

// Last gives the number of the newest event.
func (l *Log) Last() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// After gives the events after a number, oldest first, and whether some of them are no longer kept.
func (l *Log) After(seq int64) (events []Event, someLost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	events = slices.DeleteFunc(slices.Concat(l.kept[true], l.kept[false]), func(e Event) bool { return e.Seq <= seq })
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, l.dropped > seq
}

type request struct {
	what  string
	began time.Time
	// stamp is the browser's own time, in seconds.
	stamp                               float64
	answered, failed, wasSlow, isStream bool
}

// Hear takes an event of this page's session.
func (p *Page) Hear(e cdp.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	get := e.Params.Get
	if !p.admitsSources(e) {
		return
	}
	switch e.Method {
	case "Runtime.consoleAPICalled":
		var words []string
		for _, value := range get("args").Array() {
			words = append(words, inWords(value))
		}
		p.log(
			"console",
			cmp.Or(
				map[string]string{"error": "error", "assert": "error", "warning": "warning"}[get("type").Str],
				"log",
			),
			strings.Join(words, " "),
		)
	case "Runtime.exceptionThrown":
		p.log("exception", "error", Thrown(get("exceptionDetails")))
	case "Log.entryAdded":
		if words := strings.TrimSpace(
			get("entry.text").Str + " " + get("entry.url").Str,
		); get(
			"entry.source",
		).Str != "network" {
			p.log("console", get("entry.level").Str, words)
		} else if get(
			"entry.timestamp",
		).Int() < p.attached.UnixMilli() { // later ones come as requests
			p.log("failed_request", "error", words)
		}
	case "Inspector.targetCrashed":
		p.log("exception", "error", "the page crashed")
	case "Page.javascriptDialogOpening":
		p.block(&Dialog{get("type").Str, get("message").Str})
		p.log("dialog", "log", get("type").Str+": "+get("message").Str)
	case "Page.javascriptDialogClosed":
		p.block(nil)
	case "Page.frameNavigated":
		if !get("frame.parentId").Exists() {
			p.navigations.Add(1)
			p.URL, p.frame, p.refs = get("frame.url").Str, get("frame.id").Str, refs{}
			maps.DeleteFunc(p.requests, func(id string, _ *request) bool { return id != get("frame.loaderId").Str })
		}
	case "Page.frameStartedLoading", "Page.frameStoppedLoading":
		if get("frameId").Str == p.frame {
			p.loading = e.Method == "Page.frameStartedLoading"
		}
	default:
		p.hearNetwork(e.Method, get)
	}
}

// sourcesOf says where each event that is logged names the frames and scripts that it came from.
var sourcesOf = map[string]string{
	"Runtime.consoleAPICalled":  "stackTrace.callFrames.#.url",
	"Runtime.exceptionThrown":   "exceptionDetails.[url,stackTrace.callFrames.#.url].@flatten",
	"Log.entryAdded":            "entry.[url,stackTrace.callFrames.#.url].@flatten",
	"Network.requestWillBeSent": "documentURL",
}

func (p *Page) admitsSources(e cdp.Event) bool {
	path, isLogged := sourcesOf[e.Method]
	return !isLogged ||
		!slices.ContainsFunc(
			e.Params.Get(path).Array(),
			func(source gjson.Result) bool { return source.Str != p.URL && !p.Admits(source.Str, false) },
		)
}

func (p *Page) hearNetwork(method string, get func(string) gjson.Result) {
	id := get("requestId").Str
	switch r := p.requests[id]; {
	case method == "Network.requestWillBeSent":
		if len(p.requests) >= mostRequests {
			maps.DeleteFunc(p.requests, func(_ string, r *request) bool { return r.answered })
		}
		if address := get("request.url").Str; len(p.requests) < mostRequests && !strings.HasPrefix(address, "data:") {
			p.requests[id] = &request{
				what:     get("request.method").Str + " " + reply.Prefix(address, longestText),
				began:    time.Now(),
				stamp:    get("timestamp").Num,
				isStream: get("type").Str == "EventSource",
			}
		}
	case r == nil:
	case method == "Network.loadingFailed":
		if delete(p.requests, id); !r.failed && !get("canceled").Bool() {
			p.log(
				"failed_request",
				"error",
				strings.TrimSpace(
					r.what+" → "+get("errorText").Str+" "+get("corsErrorStatus.corsError").Str+get("blockedReason").Str,
				),
			)
		}
	case method == "Network.responseReceived", method == "Network.loadingFinished":
		// A body that the page never reads never finishes loading, so the response itself is timed too.
		took := time.Duration((get("timestamp").Num - r.stamp) * float64(time.Second))
		if r.answered = true; took >= slowRequest && !r.isStream && !r.wasSlow {
			r.wasSlow = true
			p.log("slow_request", "warning", fmt.Sprint(r.what, " took ", took.Round(time.Millisecond)))
		}
		if status := get("response.status").Int(); status >= 400 {
			if r.failed = true; !strings.HasSuffix(r.what, "/favicon.ico") {
				p.log("failed_request", "error", fmt.Sprint(r.what, " → ", status))
			}
		} else if status == 0 {
			delete(p.requests, id)
		}
	}
}

func (p *Page) log(kind, level, words string) {
	if p.Admits(p.URL, true) {
		p.Log.Add(Event{Window: p.ID, Kind: kind, Level: level, Text: words})
	}
}

// inWords gives a value of the page's, as a console shows it.
func inWords(value gjson.Result) string {
	if preview := value.Get(
		"preview",
	); preview.Exists() &&
		slices.Contains([]string{"", "array"}, value.Get("subtype").Str) {
		var parts []string
		for _, property := range preview.Get("properties").Array() {
			parts = append(parts, property.Get("name").Str+": "+property.Get("value").Str)
		}
		return "{" + strings.Join(parts, ", ") + map[bool]string{true: ", …"}[preview.Get("overflow").Bool()] + "}"
	} else if own := value.Get(
		"value",
	); own.Exists() {
		return cmp.Or(own.Str, strings.TrimSuffix(own.Raw, `""`))
	}
	return cmp.Or(value.Get("description").Str, value.Get("type").Str)
}

// Thrown gives the words of an exception's details.
func Thrown(details gjson.Result) string {
	return strings.TrimSpace(strings.TrimSuffix(details.Get("text").Str, ":") + " " + inWords(details.Get("exception")))
}

// pending gives the requests that began in a span of time and have no response. The lock is held.
func (p *Page) pending(after, before time.Time) (all []string) {
	for _, r := range p.requests {
		if r.began.After(after) && r.began.Before(before) && !r.answered {
			all = append(all, r.what)
		}
	}
	slices.Sort(all)
	return all
}
