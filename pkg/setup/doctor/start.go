package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// startAll starts all the startable servers at once, and returns the findings of every server, in their order.
func startAll(ctx context.Context, servers []*server, timeout time.Duration) []Item {
	var running sync.WaitGroup
	for _, s := range servers {
		if s.startable {
			running.Go(func() { s.start(ctx, timeout) })
		}
	}
	running.Wait()
	var items []Item
	for _, s := range servers {
		items = append(items, s.items...)
	}
	return items
}

// start runs the server as its client would, lists its tools, stops it, and adds what that showed.
func (s *server) start(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	session, err := startSession(s.launcher.Command(s.entry))
	if err != nil {
		s.add(fault("cannot-start", err.Error(), "get the build for this system, or make its interpreter the command"))
		return
	}
	tools, size, err := session.listTools(ctx)
	s.tools = tools
	health := &Health{StartMillis: time.Since(began).Milliseconds(), Tools: len(tools), ListBytes: size}
	if err == nil && s.bridge() == "shell" {
		// If this call fails, the report only leaves the sandbox out.
		result, _ := session.request(ctx, "tools/call", map[string]any{"name": "get_current_directory"})
		s.sandbox = result.Get("structuredContent.sandbox").Str
	}
	grace := time.Second
	if ctx.Err() != nil { // The server has had its time.
		grace = 0
	}
	session.stop(grace)

	if session.noise != nil {
		item := fault("noise", "it prints to standard output, which is only for the protocol",
			"make it print to standard error: console.error in Node, file=sys.stderr in Python")
		item.Detail = strings.Join(session.noise, "\n")
		s.add(item)
	}
	if err != nil {
		s.add(s.failureFinding(err, session, timeout))
		return
	}
	s.checkAnswer(health)
}

// checkAnswer drops the guesses about a server that answered, checks its tools, and adds its measurements.
func (s *server) checkAnswer(health *Health) {
	s.items = slices.DeleteFunc(s.items, func(item Item) bool { return item.isGuess })
	s.checkTools()
	if s.bridge() != "" {
		s.checkBridge()
	} else if s.isGateway() {
		s.checkPlugins()
	}
	item := okay("answers", fmt.Sprintf("started in %d ms, and lists %s in %.1f KB",
		health.StartMillis, reply.Count(health.Tools, "tool"), float64(health.ListBytes)/1024))
	item.Server = health
	if slices.ContainsFunc(s.items, func(i Item) bool { return i.Level == Fault }) {
		item.Level = Note
	}
	s.add(item)
}

// checkBridge asks a bridge for its policy, since one with wrong settings starts all the same. It then checks that the
// bridge has its folders and its helper.
func (s *server) checkBridge() {
	cmd := s.launcher.Command(s.entry.WithFlag("--show-policy"))
	var stderrTail reply.Tail
	cmd.Stderr = &stderrTail
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &s.reach, jsontext.AllowInvalidUTF8(true)) // A path may have any bytes.
	}
	if err != nil {
		item := fault("settings", "it refuses every call, because a setting is wrong",
			"correct it in config.yaml, or in this entry's env and then restart the client")
		item.Detail = cmp.Or(stderrTail.String(), err.Error())
		s.add(item)
		return
	}
	if catalog.NeedsFolders(s.bridge()) {
		s.checkFolders()
	}
	s.checkHelper(cmd.Path)
}

// checkFolders checks that a bridge has an allowed folder, and that each is there.
func (s *server) checkFolders() {
	isNamed := slices.ContainsFunc(s.items, func(item Item) bool { return item.Code == "no-folders" })
	if len(s.reach.Folders) == 0 && !isNamed {
		s.add(fault("no-folders", "it has no allowed folder", "run `drawbridge allow FOLDER`"))
	}
	for _, folder := range s.reach.Folders {
		if folder.Missing {
			s.add(fault("missing-folder", "the allowed folder "+folder.Path+" is not there",
				"connect its drive, correct ALLOWED_PATHS, or run `drawbridge disallow` on it"))
		}
	}
}

// checkHelper checks that the bridge at this path will find its helper program, if it has one.
func (s *server) checkHelper(program string) {
	helper := catalog.Named(s.bridge()).Helper
	if helper == "" {
		return
	}
	program = cmp.Or(s.entry.Bundled(), program)
	if _, err := policy.FindBeside(program, s.launcher.Path(s.entry), helper, policy.Anywhere); err != nil {
		s.add(fault("missing-helper", "it needs "+helper+", which is not beside it",
			"put all of Drawbridge's programs in "+filepath.Dir(policy.RealPath(program))))
	}
}
