package tab

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

const (
	// RequestKind is the kind of the events that Page.Requests returns.
	RequestKind = "request"
	// maxHistory is how many requests of one document are kept.
	maxHistory = 500
)

// keptBodies says how many bytes of bodies the browser keeps for a session, and up to which size it sends a request's
// body with its event.
var keptBodies = cdp.Params{
	"maxTotalBufferSize":    20 << 20,
	"maxResourceBufferSize": 4 << 20,
	"maxPostDataSize":       16 << 10,
}

// A Message is a request or a response. Nothing in it is masked.
type Message struct {
	// Headers are by their names in lower case.
	Headers map[string]string
	Body    string
	// Missing says why the body could not be had, if it could not.
	Missing string
}

// headersIn returns the headers of the protocol's Request or Response.
func headersIn(message gjson.Result) map[string]string {
	headers := map[string]string{}
	for name, value := range gjson.Parse(strings.Clone(message.Get("headers").Raw)).ForEach {
		headers[strings.ToLower(name.Str)] = value.Str
	}
	return headers
}

// bodyIn returns the body in the protocol's Request, or "" if that does not have all of it.
func bodyIn(request gjson.Result) string {
	text := request.Get("postData").Str
	entries := request.Get("postDataEntries").Array()
	if len(entries) == 1 && text != "" { // The entry has the exact bytes, also of what is not text.
		if exact, err := base64.StdEncoding.DecodeString(entries[0].Get("bytes").Str); err == nil {
			return string(exact)
		}
	}
	return strings.Clone(text)
}

// summary returns a request as one line, such as: POST http://localhost/save → 500 (Fetch, 12ms).
func (r *request) summary() string {
	switch {
	case r.status == 0 && r.failure == "":
		return fmt.Sprintf("%s (%s, unanswered)", r.label, r.kind)
	case r.status == 0:
		return fmt.Sprintf("%s → %s (%s)", r.label, r.failure, r.kind)
	case r.failure != "":
		return fmt.Sprintf("%s → %d, then %s (%s)", r.label, r.status, r.failure, r.kind)
	}
	return fmt.Sprintf("%s → %d (%s, %s)", r.label, r.status, r.kind, r.took)
}

// Requests returns the latest requests since the page last navigated, oldest first, with their numbers as Seq.
func (p *Page) Requests() (events []Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.history {
		level := "log"
		if r.status >= http.StatusBadRequest || r.failure != "" && r.failure != cancelled {
			level = "error"
		}
		began := r.began.Truncate(time.Millisecond)
		events = append(
			events,
			Event{Seq: r.number, Time: began, Window: p.ID, Kind: RequestKind, Level: level, Text: r.summary()},
		)
	}
	return events
}

// requestNumbered returns a copy of a request that Requests lists, and reports whether there is one.
func (p *Page) requestNumbered(number int64) (request, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.history, func(r *request) bool { return r.number == number })
	if at < 0 {
		return request{}, false
	}
	return *p.history[at], true
}

// HasRequest reports whether Requests lists a request.
func (p *Page) HasRequest(number int64) bool {
	_, found := p.requestNumbered(number)
	return found
}

// An Exchange is a request with its response.
type Exchange struct {
	Summary        string
	Sent, Received Message
}

// Exchange returns a request that Requests lists, with the bodies that the browser still has.
func (p *Page) Exchange(ctx context.Context, number int64) (Exchange, error) {
	r, found := p.requestNumbered(number)
	if !found {
		return Exchange{}, fmt.Errorf(
			"window %d has no request %d since it last navigated; the kind request lists them",
			p.ID,
			number,
		)
	}
	var err error
	isLeftOut := r.hasBody && r.sent.Body == ""
	if isLeftOut && r.redirected { // Its id now stands for the request that followed.
		r.sent.Missing = "it was redirected, and the browser has not kept it"
	} else if isLeftOut {
		err = p.fetchBody(ctx, r, "Network.getRequestPostData", &r.sent)
	}
	if err == nil && r.status != 0 && !r.redirected {
		err = p.fetchBody(ctx, r, "Network.getResponseBody", &r.received)
	}
	return Exchange{Summary: r.summary(), Sent: r.sent, Received: r.received}, err
}

// fetchBody gives a message the body that one of the protocol's two methods returns, or the reason why it has none.
func (p *Page) fetchBody(ctx context.Context, r request, method string, message *Message) error {
	result, err := p.callIn(ctx, r.session, method, cdp.Params{"requestId": r.id})
	if cdp.IsFailure(err) {
		message.Missing = "the browser does not have it; it may be unfinished, unread by the page, or too large"
		return nil
	}
	message.Body = result.Get("body").Str + result.Get("postData").Str
	if result.Get("base64Encoded").Bool() {
		decoded, err := base64.StdEncoding.DecodeString(message.Body)
		message.Body = string(decoded)
		return err
	}
	return err
}
