package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// knownCauses pair a pattern in a server's standard error with the fix that it most often calls for. The first match
// counts.
var knownCauses = []struct{ pattern, fix string }{{
	pattern: `ModuleNotFoundError|No module named|ImportError`,
	fix: "this Python lacks a package; make the command the python in the server's virtual environment, " +
		"or install the package for it",
}, {
	pattern: `can't open file|Cannot find module '(?:/|[A-Z]:)`,
	fix:     "the script is not at that path; correct it in args",
}, {
	pattern: `Cannot find (?:module|package)|MODULE_NOT_FOUND`,
	fix:     "run npm install in the server's folder",
}, {
	pattern: `npm (?:ERR!|error).*404|not found in the package registry`,
	fix:     "there is no package of that name; correct it in args",
}, {
	pattern: `EADDRINUSE|Address already in use`,
	fix:     "it listens on a fixed port, and clients start a server more than once; run it over stdio",
}, {
	pattern: `ECONNREFUSED|ENOTFOUND|EAI_AGAIN|fetch failed|Connection refused`,
	fix:     "it cannot reach the service behind it; check that address, and that the service runs",
}, {
	pattern: `Cannot connect to the Docker daemon`,
	fix:     "start Docker before the client",
}, {
	pattern: `is not valid JSON`,
	fix:     "it got something other than JSON from a file or a service; check its settings and that address",
}, {
	pattern: `EBADENGINE|Unsupported engine|SyntaxError: Unexpected token`,
	fix:     "its Node.js may be too old; give the full path of a newer one",
}, {
	pattern: `(?i)command not found|: not found|spawn \S+ ENOENT`,
	fix:     "it needs a program that is not on its PATH; give it a PATH in env",
}, {
	pattern: `KeyError: '[A-Z_]+'|(?i)environment variable|(?:missing|no|set|invalid) (?:\w+ )?\w*(?:api.?key|token)|` +
		`[^-]\b\w*(?:api.?key|token) (?:is )?(?:required|not set|missing)`,
	fix: "it seems to need a variable; put that in its env, since the client passes on almost none of yours",
}, {
	pattern: `Uvicorn running|[Ll]istening on|running (?:on|at) http`,
	fix:     "it serves HTTP, and this entry is for stdio; choose its stdio transport",
}}

// failureFinding returns the fault of a server that started and did not list its tools. The session must be stopped.
func (s *server) failureFinding(err error, session *session, timeout time.Duration) Item {
	_, isProtocolError := errors.AsType[protocolError](err)
	var item Item
	switch {
	case isProtocolError:
		item = fault("protocol", "it answered the handshake or the tool list with "+err.Error(),
			"update the server, or tell its author")
	case errors.Is(err, errEnded):
		item = fault("exited", fmt.Sprintf("it ended before it listed its tools (%s)", session.cmd.ProcessState),
			"see what it printed, and run its command in a terminal")
	default:
		item = fault("no-answer", fmt.Sprintf("it did not list its tools within %s", timeout),
			"see that it speaks MCP on stdio, flushes its output and waits for no sign-in or keypress; "+
				"if it was downloading, run doctor again")
	}
	item.Detail = session.stderrTail.String()
	item.Fix = cmp.Or(fixForStderr(s.system, item.Detail), item.Fix)
	return item
}

// fixForStderr returns the fix that a failed server's standard error points to on this system, or "".
func fixForStderr(system, stderr string) string {
	if system == "darwin" && policy.IsPrivacyDenial(stderr) {
		return policy.PrivacyAdvice("the server's own program")
	}
	for _, cause := range knownCauses {
		if regexp.MustCompile(cause.pattern).MatchString(stderr) {
			return cause.fix
		}
	}
	return ""
}
