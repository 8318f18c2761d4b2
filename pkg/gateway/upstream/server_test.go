package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A fakeServer is one run of a server within the test's process. Its tools are named for what they do.
type fakeServer struct {
	out      *io.PipeWriter
	exit     func()
	folder   string
	isFrozen bool
}

// dialFake is the Dial of a fakeServer.
func dialFake(onMessage func(string), onLost func(error)) (Wire, error) {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	server := &fakeServer{out: stdout, exit: func() { stdin.Close() }}
	wait := func() error {
		_ = rpc.ReadLines(stdin, server.handle)
		stdout.Close()
		return errors.New("exit code 3")
	}
	return Process{Input: input, Output: output, Wait: wait, Kill: server.exit}.Wire(onMessage, onLost), nil
}

func (f *fakeServer) send(message Object) { fmt.Fprintf(f.out, "%s\n", rpc.Encode(message)) }

func (f *fakeServer) handle(line string) {
	request := gjson.Parse(line)
	id, params := request.Get("id").Value(), request.Get("params")
	if id == nil || f.isFrozen {
		return
	}
	answer := func(result Object) { f.send(Object{"id": id, "result": result}) }
	answerText := func(text string) { answer(Object{"content": []Object{{"text": text}}}) }
	switch request.Get("method").Str + " " + params.Get("name").Str + params.Get("cursor").Str {
	case "initialize ":
		answer(Object{"capabilities": Object{"tools": Object{}}})
	case "tools/list ":
		answer(Object{"tools": []string{"a"}, "nextCursor": "more"})
	case "tools/list more":
		answer(Object{"tools": []string{"b"}})
	case "prompts/list ", "prompts/list again":
		answer(Object{"nextCursor": "again"})
	case "tools/call change_directory":
		f.folder = params.Get("arguments.path").Str
		answerText(enteredPrefix + f.folder)
	case "tools/call get_current_directory":
		answerText(f.folder)
	case "tools/call progress":
		token := params.Get("_meta.progressToken").Value()
		f.send(Object{"method": methodProgress, "params": Object{"progressToken": token, "progress": 5}})
		answerText("done")
	case "tools/call exit":
		f.exit()
	case "tools/call answer_and_exit":
		answerText("bye")
		f.exit()
	case "tools/call freeze":
		f.isFrozen = true
	case "tools/call ignore":
	default:
		f.send(Object{"id": id, "error": Object{"message": "unknown"}})
	}
}

// withServer runs test with a settled server and a simulated clock.
func withServer(t *testing.T, options Options, test func(t *testing.T, s *Server)) {
	t.Helper()
	options.Name = "fake"
	options.Log = slog.New(slog.DiscardHandler)
	options.OnNotification = func(string) {}
	synctest.Test(t, func(t *testing.T) {
		s := Keep(options)
		defer s.Close()
		<-s.Settled()
		test(t, s)
	})
}

// callTool returns all that a caller learns of a call: its text, its note and its error.
func callTool(ctx context.Context, s *Server, tool string, arguments Object) string {
	result, note, err := s.Call(ctx, tool, Request{Params: Object{"arguments": arguments}})
	synctest.Wait()
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.TrimSpace(result.Get("content.0.text").Str + " " + note)
}

func TestListsArePagedAndBounded(t *testing.T) {
	withServer(t, Options{Dial: dialFake}, func(t *testing.T, s *Server) {
		t.Helper()
		listing, err := s.Listing()
		testkit.Check(t, err)
		testkit.Equal(t, fmt.Sprint(listing.Tools), "[a b]")
		_, err = s.List(t.Context(), mcp.MethodPromptsList, "prompts")
		testkit.Fails(t, err, "over 100 pages")
		_, err = s.Request(t.Context(), Request{Method: mcp.MethodPromptsGet})
		testkit.Fails(t, err, "unknown")
	})
}

func TestProgressReachesItsCall(t *testing.T) {
	withServer(t, Options{Dial: dialFake}, func(t *testing.T, s *Server) {
		t.Helper()
		var done int64
		onProgress := func(params gjson.Result) { done = params.Get("progress").Int() }
		_, _, err := s.Call(t.Context(), "progress", Request{Params: Object{}, OnProgress: onProgress})
		testkit.Check(t, err)
		testkit.Equal(t, done, 5)
	})
}

func TestARestartIsToldOnceAndKeepsTheFolder(t *testing.T) {
	for _, test := range []struct {
		lastTool, wantLast, wantNext string
		refuses                      bool
	}{
		{lastTool: "exit", wantLast: "error: fake ended during the call", wantNext: "/work"},
		{lastTool: "answer_and_exit", wantLast: "bye", wantNext: "/work fake was restarted"},
		{lastTool: "answer_and_exit", wantLast: "bye", wantNext: "this call was not made", refuses: true},
	} {
		withServer(t, Options{Dial: dialFake, RefuseAfterRestart: test.refuses}, func(t *testing.T, s *Server) {
			t.Helper()
			callTool(t.Context(), s, changeDirectory, Object{"path": "/work"})
			testkit.Contains(t, callTool(t.Context(), s, test.lastTool, nil), test.wantLast)
			testkit.Contains(t, callTool(t.Context(), s, "get_current_directory", nil), test.wantNext)
			testkit.Equal(t, callTool(t.Context(), s, "get_current_directory", nil), "/work")
		})
	}
}

func TestOnlyASilentServerIsRestartedAfterACancellation(t *testing.T) {
	for tool, wantRestart := range map[string]bool{"freeze": true, "ignore": false} {
		withServer(t, Options{Dial: dialFake}, func(t *testing.T, s *Server) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			testkit.Contains(t, callTool(ctx, s, tool, nil), "deadline exceeded")
			time.Sleep(2 * maxSilentSeconds * time.Second)
			testkit.Equal(t, strings.Contains(callTool(t.Context(), s, "progress", nil), "restarted"), wantRestart)
		})
	}
}

func TestACallSaysWhyTheServerDoesNotStart(t *testing.T) {
	dial := func(func(string), func(error)) (Wire, error) { return nil, errors.New("no such program") }
	withServer(t, Options{Dial: dial}, func(t *testing.T, s *Server) {
		t.Helper()
		testkit.Contains(t, callTool(t.Context(), s, "any", nil), "is not running", "no such program")
	})
}

func TestFullPathsOfAnySystemAreKnown(t *testing.T) {
	for arguments, want := range map[string]bool{
		`{"path":"/a"}`: true, `{"path":"~"}`: true, `{"path":"C:\\a"}`: true, `"{\"path\":\"/a\"}"`: true,
		`{"path":"a/b"}`: false, `{"path":".."}`: false, `{}`: false,
	} {
		if got := hasFullPath(arguments); got != want {
			t.Errorf("hasFullPath(%s) = %t, want %t", arguments, got, want)
		}
	}
}

func TestRemoteChecksItsAddressBeforeDialling(t *testing.T) {
	for address, want := range map[string]string{
		"far.invalid": "must start with", "ftp://far.invalid": "must start with", "http://far.invalid": "without TLS",
	} {
		_, err := Remote(address, Credentials{Token: "secret"})
		testkit.Fails(t, err, want)
	}
}
