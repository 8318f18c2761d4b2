package tab

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// HandleEvent takes an event of one of this page's sessions, updates the page's state, and logs what is worth keeping.
func (p *Page) HandleEvent(e cdp.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Method == "Network.requestWillBeSent" {
		p.noteRedirect(e.Params)
	}
	if !p.admitsSources(e) {
		return
	}
	switch e.Method {
	case "Runtime.consoleAPICalled":
		p.logConsoleCall(e.Params)
	case "Runtime.exceptionThrown":
		p.log("exception", "error", ExceptionText(e.Params.Get("exceptionDetails")))
	case "Log.entryAdded":
		p.logBrowserEntry(e.Params.Get("entry"))
	case "Inspector.targetCrashed":
		p.log("exception", "error", "the page crashed")
	case "Page.javascriptDialogOpening":
		dialog := &Dialog{Kind: e.Params.Get("type").Str, Message: e.Params.Get("message").Str}
		p.setObstacle(dialog)
		p.log("dialog", "log", dialog.Kind+": "+dialog.Message)
	case "Page.javascriptDialogClosed":
		p.setObstacle(nil)
	case "Page.frameNavigated":
		p.noteNavigation(e.Session, e.Params.Get("frame"))
	case "Page.frameDetached":
		p.forgetFrame(e.Session, e.Params.Get("frameId").Str)
	case "Target.attachedToTarget":
		p.addRemote(e.Params)
	case "Target.detachedFromTarget":
		delete(p.remotes, e.Params.Get("sessionId").Str)
	case "Page.windowOpen", "Page.downloadWillBegin", "Page.fileChooserOpened", "Input.dragIntercepted":
		p.notePrompted(e)
	case "Page.frameStartedLoading", "Page.frameStoppedLoading":
		if e.Params.Get("frameId").Str == p.frameID {
			p.loading = e.Method == "Page.frameStartedLoading"
		}
	case "Network.requestWillBeSent":
		p.noteRequest(e)
	case "Network.loadingFailed":
		p.noteFailure(e.Params)
	case "Network.responseReceived", "Network.loadingFinished":
		// A body that the page never reads never finishes loading, so the response itself is timed too.
		p.noteResponse(e)
	}
}

// logConsoleCall logs a call such as console.log.
func (p *Page) logConsoleCall(call gjson.Result) {
	var values []string
	for _, value := range call.Get("args").Array() {
		values = append(values, formatValue(value))
	}
	level := "log"
	switch call.Get("type").Str {
	case "error", "assert":
		level = "error"
	case "warning":
		level = "warning"
	}
	p.log("console", level, strings.Join(values, " "))
}

// logBrowserEntry logs a message that the browser itself has put in the console. Of failed requests it takes only
// those from before the page was attached to, since later ones come as network events too.
func (p *Page) logBrowserEntry(entry gjson.Result) {
	text := strings.TrimSpace(entry.Get("text").Str + " " + entry.Get("url").Str)
	if entry.Get("source").Str != "network" {
		p.log("console", entry.Get("level").Str, text)
	} else if entry.Get("timestamp").Int() < p.attached.UnixMilli() {
		p.log("failed_request", "error", text)
	}
}

// noteNavigation forgets the references of a frame's old document and, for the top frame, the requests too.
func (p *Page) noteNavigation(session string, frame gjson.Result) {
	id := frame.Get("id").Str
	if remote := p.remotes[session]; remote != nil && remote.id == id {
		remote.url = addressOf(frame)
	}
	if session != p.session || frame.Get("parentId").Exists() {
		delete(p.frames, id)
		return
	}
	p.navigations.Add(1)
	p.URL = frame.Get("url").Str
	p.frameID = id
	documentRequest := frame.Get("loaderId").Str
	isOld := func(r *request) bool { return r.id != documentRequest }
	p.document = document{history: slices.DeleteFunc(p.history, isOld)}
	maps.DeleteFunc(p.requests, func(_ string, r *request) bool { return isOld(r) })
}

// sourcesPath returns the gjson path at which an event that is logged names the frames and scripts that it came from.
// It returns "" for other events.
func sourcesPath(method string) string {
	switch method {
	case "Runtime.consoleAPICalled":
		return "stackTrace.callFrames.#.url"
	case "Runtime.exceptionThrown":
		return "exceptionDetails.[url,stackTrace.callFrames.#.url].@flatten"
	case "Log.entryAdded":
		return "entry.[url,stackTrace.callFrames.#.url].@flatten"
	case "Network.requestWillBeSent":
		return "documentURL"
	}
	return ""
}

// admitsSources reports whether every frame and script that an event came from may be logged.
func (p *Page) admitsSources(e cdp.Event) bool {
	path := sourcesPath(e.Method)
	if path == "" {
		return true
	}
	if remote := p.remotes[e.Session]; e.Session != p.session && (remote == nil || !p.admitsRemote(remote)) {
		return false
	}
	for _, source := range e.Params.Get(path).Array() {
		if source.Str != p.URL && !p.Admits(source.Str, false) {
			return false
		}
	}
	return true
}

// log adds an event to the owner's log, unless the page is off limits. The caller holds p.mu.
func (p *Page) log(kind, level, text string) {
	if p.Admits(p.URL, true) {
		p.Log.Add(Event{Window: p.ID, Kind: kind, Level: level, Text: text})
	}
}

// formatValue returns a JavaScript value, given as the protocol's RemoteObject, as a console would show it.
func formatValue(object gjson.Result) string {
	preview := object.Get("preview")
	subtype := object.Get("subtype").Str
	if preview.Exists() && (subtype == "" || subtype == "array") {
		var properties []string
		for _, property := range preview.Get("properties").Array() {
			properties = append(properties, property.Get("name").Str+": "+property.Get("value").Str)
		}
		listed := strings.Join(properties, ", ")
		if preview.Get("overflow").Bool() {
			listed += ", …"
		}
		return "{" + listed + "}"
	}
	value := object.Get("value")
	switch {
	case value.Type == gjson.String:
		return value.Str
	case value.Exists():
		return value.Raw
	}
	return cmp.Or(object.Get("description").Str, object.Get("type").Str)
}

// ExceptionText returns the message and stack in the protocol's ExceptionDetails.
func ExceptionText(details gjson.Result) string {
	lead := strings.TrimSuffix(details.Get("text").Str, ":")
	return strings.TrimSpace(lead + " " + formatValue(details.Get("exception")))
}
