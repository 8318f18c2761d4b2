package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func startAll(ctx context.Context, servers []*server, limit time.Duration) (items []Item) {
	var all sync.WaitGroup
	for _, s := range servers {
		if s.startable {
			all.Go(func() { s.start(ctx, limit) })
		}
	}
	all.Wait()
	for _, s := range servers {
		items = append(items, s.items...)
	}
	return items
}

func (s *server) start(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	began := time.Now()
	running, err := begin(s.launcher.Command(s.entry))
	if err != nil {
		s.found(
			fault("cannot-start", err.Error(), "get the build for this system, or make its interpreter the command"),
		)
		return
	}
	var size int
	s.tools, size, err = running.listTools(ctx)
	health := &Health{time.Since(began).Milliseconds(), len(s.tools), size}
	if err == nil && s.bridge() == "shell" {
		result, _ := running.request(ctx, "tools/call", map[string]any{"name": "get_current_directory"})
		s.fence = result.Get("structuredContent")
	}
	running.end(map[bool]time.Duration{true: time.Second}[ctx.Err() == nil])

	if running.noise != nil {
		item := fault(
			"noise",
			"it prints to standard output, which is only for the protocol",
			"make it print to standard error: console.error in Node, file=sys.stderr in Python",
		)
		item.Detail = strings.Join(running.noise, "\n")
		s.found(item)
	}
	if err != nil {
		s.found(s.failure(err, running, limit))
		return
	}
	s.items = slices.DeleteFunc(s.items, func(item Item) bool { return item.isGuess })
	s.checkTools()
	if s.bridge() != "" {
		s.checkBridge()
	}
	item := Item{Level: OK, Code: "answers", Server: health}
	item.Text = fmt.Sprintf(
		"started in %d ms, and lists %s in %.1f KB",
		health.StartMillis,
		reply.Count(health.Tools, "tool"),
		float64(size)/1024,
	)
	if slices.ContainsFunc(s.items, func(i Item) bool { return i.Level == Fault }) {
		item.Level = Note
	}
	s.found(item)
}

func (s *server) bridge() string { return catalog.BridgeOf(s.entry.Program()) }

// causes are what a server's last words most often mean.
var causes = []struct{ sign, fix string }{
	{
		`ModuleNotFoundError|No module named|ImportError`,
		"this Python lacks a package; make the command the python in the server's virtual environment, or install the package for it",
	},
	{`can't open file|Cannot find module '(?:/|[A-Z]:)`, "the script is not at that path; correct it in args"},
	{`Cannot find (?:module|package)|MODULE_NOT_FOUND`, "run npm install in the server's folder"},
	{
		`npm (?:ERR!|error).*404|not found in the package registry`,
		"there is no package of that name; correct it in args",
	},
	{
		`EADDRINUSE|Address already in use`,
		"it listens on a fixed port, and clients start a server more than once; run it over stdio",
	},
	{
		`ECONNREFUSED|ENOTFOUND|EAI_AGAIN|fetch failed|Connection refused`,
		"it cannot reach the service behind it; check that address, and that the service runs",
	},
	{`Cannot connect to the Docker daemon`, "start Docker before the client"},
	{
		`is not valid JSON`,
		"it got something other than JSON from a file or a service; check its settings and that address",
	},
	{
		`EBADENGINE|Unsupported engine|SyntaxError: Unexpected token`,
		"its Node.js may be too old; give the full path of a newer one",
	},
	{
		`(?i)command not found|: not found|spawn \S+ ENOENT`,
		"it needs a program that is not on its PATH; give it a PATH in env",
	},
	{
		`KeyError: '[A-Z_]+'|(?i)environment variable|(?:missing|no|set|invalid) (?:\w+ )?\w*(?:api.?key|token)|[^-]\b\w*(?:api.?key|token) (?:is )?(?:required|not set|missing)`,
		"it seems to need a variable; put that in its env, since the client passes on almost none of yours",
	},
	{
		`Uvicorn running|[Ll]istening on|running (?:on|at) http`,
		"it serves HTTP, and this entry is for stdio; choose its stdio transport",
	},
}

func (s *server) failure(err error, running *session, limit time.Duration) (item Item) {
	switch _, isOwn := errors.AsType[rpcError](err); {
	case isOwn:
		item = fault(
			"protocol",
			"it answered the handshake or the tool list with "+err.Error(),
			"update the server, or tell its author",
		)
	case errors.Is(err, errEnded):
		item = fault(
			"exited",
			fmt.Sprintf("it ended before it listed its tools (%s)", running.cmd.ProcessState),
			"see what it printed, and run its command in a terminal",
		)
	default:
		item = fault(
			"no-answer",
			fmt.Sprintf("it did not list its tools within %s", limit),
			"see that it speaks MCP on stdio, flushes its output and waits for no sign-in or keypress; if it was downloading, run doctor again",
		)
	}
	item.Detail = running.stderr.String()
	if s.system == "darwin" && privacyDenial().MatchString(item.Detail) {
		item.Fix = privacyFix
	} else if i := slices.IndexFunc(causes, func(c struct{ sign, fix string }) bool { return lazy.Regexp(c.sign)().MatchString(item.Detail) }); i >= 0 {
		item.Fix = causes[i].fix
	}
	return item
}

// lastLines drops the frames of a stack trace, which would push the message out.
func lastLines(printed string) string {
	const most, longest = 12, 300
	var kept []string
	for line := range strings.Lines(printed) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && !strings.HasPrefix(trimmed, "at ") {
			kept = append(kept, reply.Clip(strings.TrimRight(line, "\r\n"), longest))
		}
	}
	return strings.Join(kept[max(len(kept)-most, 0):], "\n")
}

var toolName, argumentName = lazy.Regexp(`^[a-zA-Z0-9_-]{1,64}$`), lazy.Regexp(`^[a-zA-Z0-9_.-]{1,64}$`)

func (s *server) checkTools() {
	const author = "; that is for the server's author, unless a newer version has it"
	var badNames, repeated, badRoots, badArguments, unions []string
	seen := map[string]bool{}
	for _, tool := range s.tools {
		name, schema := tool.Get("name").Str, tool.Get("inputSchema")
		note := func(list *[]string, applies bool) {
			if applies {
				*list = append(*list, fmt.Sprintf("%q", reply.Clip(name, 80)))
			}
		}
		arguments := schema.Get("properties.@keys").Array()
		note(&badNames, !toolName().MatchString(name) && s.client != clients.Code) // which renames them
		note(&repeated, seen[name])
		note(
			&badRoots,
			schema.Get("type").Str != "object" ||
				s.client == clients.Desktop && len(schema.Get("[oneOf,anyOf,allOf]").Array()) > 0,
		)
		note(
			&badArguments,
			slices.ContainsFunc(arguments, func(key gjson.Result) bool { return !argumentName().MatchString(key.Str) }),
		)
		note(
			&unions,
			s.client == clients.Desktop &&
				slices.ContainsFunc(schema.Get("properties.@values.#.type").Array(), gjson.Result.IsArray),
		)
		seen[name] = true
	}
	report := func(tools []string, item Item) {
		if len(tools) > 0 {
			item.Text, item.Fix = item.Text+": "+reply.Clip(strings.Join(tools, ", "), 300), item.Fix+author
			s.found(item)
		}
	}
	report(badNames, fault("tool-name", "the client rejects these tool names", "use 1 to 64 letters, digits, _ and -"))
	report(repeated, fault("tool-name", "it lists these tools twice", "give each its own name"))
	report(
		badRoots,
		fault(
			"tool-schema",
			"the client rejects these tools' input schemas",
			`make the schema's top a plain "type": "object", with no oneOf, anyOf or allOf`,
		),
	)
	report(
		badArguments,
		fault(
			"tool-schema",
			"the client rejects an argument's name in these tools",
			"use 1 to 64 letters, digits, _, . and -",
		),
	)
	report(
		unions,
		warning(
			"tool-schema",
			"these tools have an argument of several types, which Desktop can mishandle",
			"give each argument one type",
		),
	)
}

// checkBridge asks for the settings, since a bridge with wrong ones starts all the same.
func (s *server) checkBridge() {
	asking := s.entry
	asking.Args = append([]string{"--show-policy"}, asking.Args...)
	cmd := s.launcher.Command(asking)
	var complaint reply.Tail
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &s.reach)
	}
	if err != nil {
		item := fault(
			"settings",
			"it refuses every call, because a setting is wrong",
			"correct it in config.yaml, or in this entry's env and then restart the client",
		)
		item.Detail = cmp.Or(complaint.String(), err.Error())
		s.found(item)
		return
	}
	if len(s.reach.Folders) == 0 && catalog.NeedsFolders(s.bridge()) {
		s.found(fault("no-folders", "it has no allowed folder", "run `drawbridge allow FOLDER`"))
	}
	for _, folder := range s.reach.Folders {
		if folder.Missing && catalog.NeedsFolders(s.bridge()) {
			s.found(
				fault(
					"missing-folder",
					"the allowed folder "+folder.Path+" is not there",
					"connect its drive, correct ALLOWED_PATHS, or run `drawbridge disallow` on it",
				),
			)
		}
	}
	if helper := catalog.Named(s.bridge()).Helper; helper != "" {
		if _, err := policy.FindBeside(cmd.Path, s.launcher.Path(s.entry), helper, policy.Anywhere); err != nil {
			s.found(fault("missing-helper", "it needs "+helper+", which is not beside it",
				"put all of Drawbridge's programs in "+filepath.Dir(policy.RealPath(cmd.Path))))
		}
	}
}
