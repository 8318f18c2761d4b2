package tab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A request is a network request that has not finished.
type request struct {
	label string // its method and address
	began time.Time
	stamp float64 // when it began by the browser's clock, in seconds

	answered bool // its response has begun
	failed   bool // its status was an error
	wasSlow  bool // it has been logged as slow
	isStream bool // it is meant to stay open
}

// noteRequest starts to follow a request, unless too many are unanswered. The caller holds p.mu.
func (p *Page) noteRequest(params gjson.Result) {
	if len(p.requests) >= maxRequests {
		maps.DeleteFunc(p.requests, func(_ string, r *request) bool { return r.answered })
	}
	address := params.Get("request.url").Str
	if len(p.requests) >= maxRequests || strings.HasPrefix(address, "data:") {
		return
	}
	p.requests[params.Get("requestId").Str] = &request{
		label:    params.Get("request.method").Str + " " + reply.Prefix(address, maxText),
		began:    time.Now(),
		stamp:    params.Get("timestamp").Num,
		isStream: params.Get("type").Str == "EventSource",
	}
}

// noteFailure logs a request that failed, unless it was cancelled or its status was logged. The caller holds p.mu.
func (p *Page) noteFailure(params gjson.Result) {
	id := params.Get("requestId").Str
	r := p.requests[id]
	delete(p.requests, id)
	if r == nil || r.failed || params.Get("canceled").Bool() {
		return
	}
	detail := params.Get("corsErrorStatus.corsError").Str + params.Get("blockedReason").Str
	p.log("failed_request", "error", strings.TrimSpace(r.label+" → "+params.Get("errorText").Str+" "+detail))
}

// noteResponse takes the start or the end of a response, and logs a slow one or an error status. The caller holds p.mu.
func (p *Page) noteResponse(params gjson.Result) {
	id := params.Get("requestId").Str
	r := p.requests[id]
	if r == nil {
		return
	}
	r.answered = true
	took := time.Duration((params.Get("timestamp").Num - r.stamp) * float64(time.Second))
	if took >= slowRequest && !r.isStream && !r.wasSlow {
		r.wasSlow = true
		p.log("slow_request", "warning", fmt.Sprint(r.label, " took ", took.Round(time.Millisecond)))
	}
	status := params.Get("response.status").Int()
	switch {
	case status == 0: // The end of a response has no status.
		delete(p.requests, id)
	case status >= 400:
		r.failed = true
		if !strings.HasSuffix(r.label, "/favicon.ico") {
			p.log("failed_request", "error", fmt.Sprint(r.label, " → ", status))
		}
	}
}

// pending returns the labels of the unanswered requests that began between two times. The caller holds p.mu.
func (p *Page) pending(after, before time.Time) (all []string) {
	for _, r := range p.requests {
		if r.began.After(after) && r.began.Before(before) && !r.answered {
			all = append(all, r.label)
		}
	}
	slices.Sort(all)
	return all
}
