package tab

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// A request is one network request of a page. Each step of a redirect is one, and these share their id.
type request struct {
	number      int64
	id, session string
	label       string // its method and address
	kind        string // such as Fetch or Image
	began       time.Time
	stamp       float64 // when it began by the browser's clock, in seconds
	sent        Message
	hasBody     bool // it was sent with a body, which sent lacks if that was long

	status     int64 // zero until its response has begun
	received   Message
	took       time.Duration
	failure    string // why it broke off, if it did
	redirected bool
	wasSlow    bool // it has been logged as slow
}

// lastRequest is the number of the newest request of any page.
var lastRequest atomic.Int64

// noteRedirect ends the request whose id a new one takes over, if any. That must be done even if the new one is off
// limits, or its response would pass for that of the old one. The caller holds p.mu.
func (p *Page) noteRedirect(params gjson.Result) {
	id := params.Get("requestId").Str
	if earlier := p.requests[id]; earlier != nil {
		earlier.redirected = true
		p.noteProgress(earlier, params.Get("timestamp").Num, params.Get("redirectResponse"))
		delete(p.requests, id)
	}
}

// noteRequest starts to follow a request, unless too many are unanswered. The caller holds p.mu.
func (p *Page) noteRequest(e cdp.Event) {
	id := e.Params.Get("requestId").Str
	if len(p.requests) >= maxRequests {
		maps.DeleteFunc(p.requests, func(_ string, r *request) bool { return r.status != 0 })
	}
	sent := e.Params.Get("request")
	address := sent.Get("url").Str
	if len(p.requests) >= maxRequests || strings.HasPrefix(address, "data:") {
		return
	}
	r := &request{
		id:      id,
		session: e.Session,
		label:   sent.Get("method").Str + " " + redact.Clip(address, maxText),
		kind:    e.Params.Get("type").Str,
		began:   time.Now(),
		stamp:   e.Params.Get("timestamp").Num,
	}
	p.requests[id] = r
	if p.Admits(p.URL, true) { // What an off-limits page sends as it leaves is still its own.
		r.sent = Message{Headers: headersIn(sent), Body: bodyIn(sent)}
		r.hasBody = sent.Get("hasPostData").Bool()
	}
	if p.Admits(address, false) {
		r.number = lastRequest.Add(1)
		p.history = append(p.history, r)
		p.history = p.history[max(len(p.history)-maxHistory, 0):]
	}
}

// noteFailure logs a request that failed, unless it was cancelled or its status was logged. The caller holds p.mu.
func (p *Page) noteFailure(params gjson.Result) {
	id := params.Get("requestId").Str
	r := p.requests[id]
	if r == nil {
		return
	}
	delete(p.requests, id)
	detail := params.Get("corsErrorStatus.corsError").Str + params.Get("blockedReason").Str
	r.failure = strings.TrimSpace(params.Get("errorText").Str + " " + detail)
	if params.Get("canceled").Bool() {
		r.failure = cancelled
	} else if r.status < http.StatusBadRequest {
		p.log("failed_request", "error", r.label+" → "+r.failure)
	}
}

// cancelled is the failure of a request that the page has given up, which is no fault.
const cancelled = "cancelled"

// noteResponse takes the start or the end of a response. The caller holds p.mu.
func (p *Page) noteResponse(e cdp.Event) {
	id := e.Params.Get("requestId").Str
	r := p.requests[id]
	if r == nil {
		return
	}
	r.session = e.Session // A frame's document ends in the session of that frame, which then has the body.
	p.noteProgress(r, e.Params.Get("timestamp").Num, e.Params.Get("response"))
	if e.Method == "Network.loadingFinished" {
		delete(p.requests, id)
	}
}

// noteProgress times a request and takes its response, if that exists. It logs a slow request or an error status. The
// caller holds p.mu.
func (p *Page) noteProgress(r *request, stamp float64, response gjson.Result) {
	r.took = time.Duration((stamp - r.stamp) * float64(time.Second)).Round(time.Millisecond)
	isMeantToStayOpen := r.kind == "EventSource"
	if r.took >= slowRequest && !isMeantToStayOpen && !r.wasSlow {
		r.wasSlow = true
		p.log("slow_request", "warning", fmt.Sprint(r.label, " took ", r.took))
	}
	if !response.Exists() {
		return
	}
	r.status = response.Get("status").Int()
	r.received.Headers = headersIn(response)
	if r.status >= http.StatusBadRequest && !strings.HasSuffix(r.label, "/favicon.ico") {
		p.log("failed_request", "error", fmt.Sprint(r.label, " → ", r.status))
	}
}

// pending returns the labels of the unanswered requests that began between two times. The caller holds p.mu.
func (p *Page) pending(after, before time.Time) (all []string) {
	for _, r := range p.requests {
		if r.began.After(after) && r.began.Before(before) && r.status == 0 {
			all = append(all, r.label)
		}
	}
	slices.Sort(all)
	return all
}
