// Package bridgetest runs a bridge as a process and calls it through a real MCP client:
//
//	func TestMain(m *testing.M) { bridgetest.Main(m, main) }
//
//	func TestRead(t *testing.T) {
//		b := bridgetest.New(t)
//		b.Write("a.txt", "hello\n")
//		testkit.Contains(t, b.OK("read_file", bridgetest.Args{"path": "a.txt"}), "1\thello")
//	}
package bridgetest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"image"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const serveVariable = "DRAWBRIDGE_TEST_SERVE"

// Helpers is the folder of the programs that Main has built.
var Helpers string

// Main is a bridge's TestMain. The test binary doubles as the bridge, so the race detector watches both.
// The helpers are built, and put first on PATH.
func Main(m *testing.M, main func(), helpers ...string) {
	if IsBridge() {
		main()
		testkit.SaveCoverage(m)
		return
	}
	if len(helpers) > 0 {
		var err error
		if Helpers, err = testkit.Build(helpers...); err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(Helpers)
		os.Setenv("PATH", Helpers+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	m.Run()
}

// IsBridge reports whether the test binary was started as the bridge, or by it as a helper, which has a
// scrubbed environment and an option that no test has.
func IsBridge() bool {
	return os.Getenv(serveVariable) != "" || (len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "--"))
}

// Args are a tool's arguments.
type Args = map[string]any

// A Bridge is a running bridge, in a world of its own.
type Bridge struct {
	*testkit.World
	*client.Session
	Process *os.Process

	killed bool
}

// New starts the bridge in a new world. It may write to Dir, unless env says otherwise.
func New(t *testing.T, env ...string) *Bridge {
	t.Helper()
	return Start(testkit.NewWorld(t), env...)
}

// Start starts the bridge, or one more, in a world.
func Start(w *testkit.World, env ...string) *Bridge {
	w.T.Helper()
	return Connect(w, Command(w, nil, env...), "")
}

// Command returns the bridge's command line, run through wrapper if there is one.
func Command(w *testkit.World, wrapper []string, env ...string) *exec.Cmd {
	w.T.Helper()
	self, err := os.Executable()
	testkit.Check(w.T, err)
	argv := append(slices.Clone(wrapper), self)
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Dir = w.Outside
	cmd.Env = slices.Concat(w.Env(), []string{serveVariable + "=1", "ALLOWED_PATHS=" + w.Dir, "READ_ONLY=false"}, env)
	return cmd
}

// Connect starts a command in a protocol version. When the test ends, the bridge must exit cleanly.
func Connect(w *testkit.World, cmd *exec.Cmd, protocolVersion string, options ...mcpclient.ClientOption) *Bridge {
	w.T.Helper()
	session, err := client.Start(w.T.Context(), cmd, protocolVersion, options...)
	testkit.Check(w.T, err)
	b := &Bridge{World: w, Session: session, Process: cmd.Process}
	w.T.Cleanup(func() {
		if err := session.Close(); err != nil && !b.killed {
			w.T.Errorf("the bridge ended with %v:\n%s", err, session.Stderr())
		}
	})
	return b
}

// A Person answers a form's message with an action, such as "accept", and its content.
type Person func(message string) (action string, content Args)

// Elicit makes a Person a client's handler.
func (p Person) Elicit(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	action, content := p(request.Params.Message)
	return &mcp.ElicitationResult{
		ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseAction(action), Content: content},
	}, nil
}

// Option returns the option for Connect with which the client shows its forms to this person.
func (p Person) Option() mcpclient.ClientOption { return mcpclient.WithElicitationHandler(p) }

// Kill ends the bridge with no warning.
func (b *Bridge) Kill() {
	b.killed = true
	testkit.Check(b.T, b.Process.Kill())
	_ = b.Close() // it reports the kill
}

// Try calls a tool, which may fail. Its reply must be within the limit.
func (b *Bridge) Try(tool string, args Args) client.Result {
	b.T.Helper()
	result, err := b.Call(b.T.Context(), tool, args)
	if err != nil {
		b.T.Fatalf("%s: %v\n%s", tool, err, b.Stderr())
	}
	if size := len(result.Text()); size > reply.MaxSize {
		b.T.Fatalf("%s answered with %d bytes", tool, size)
	}
	return result
}

// OK calls a tool that must succeed, and returns its text.
func (b *Bridge) OK(tool string, args Args) string {
	b.T.Helper()
	result := b.Try(tool, args)
	if result.IsError {
		b.T.Fatalf("%s %.300s failed: %s", tool, fmt.Sprint(args), result.Text())
	}
	return result.Text()
}

// Fails calls a tool that must fail with all these words, and returns its text.
func (b *Bridge) Fails(tool string, args Args, words ...string) string {
	b.T.Helper()
	result := b.Try(tool, args)
	if !result.IsError {
		b.T.Fatalf("%s %.300s succeeded: %.500s", tool, fmt.Sprint(args), result.Text())
	}
	testkit.Contains(b.T, result.Text(), words...)
	return result.Text()
}

// Record calls a tool that must succeed, and returns its structured content.
func Record[T any](b *Bridge, tool string, args Args) (record T) {
	b.T.Helper()
	result := b.Try(tool, args)
	if result.IsError {
		b.T.Fatalf("%s %v failed: %s", tool, args, result.Text())
	}
	testkit.Check(b.T, result.Record(&record))
	return record
}

// Picture calls a tool whose reply must hold an image, and returns that image.
func (b *Bridge) Picture(tool string, args Args) image.Image {
	b.T.Helper()
	result := b.Try(tool, args)
	for _, content := range result.Content {
		if picture, is := mcp.AsImageContent(content); is {
			decoded, _, err := image.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(picture.Data)))
			testkit.Check(b.T, err)
			return decoded
		}
	}
	b.T.Fatalf("%s gave no picture: %s", tool, result.Text())
	return nil
}

// CancelAtProgress makes a call, cancels it at its first progress, and returns that message.
func (b *Bridge) CancelAtProgress(tool string, args Args) string {
	b.T.Helper()
	ctx, cancel := context.WithCancelCause(b.T.Context())
	defer cancel(nil)
	b.Client.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Params.AdditionalFields["progressToken"] == "watched" {
			cancel(fmt.Errorf("%v", n.Params.AdditionalFields["message"]))
		}
	})
	wire, id := b.Client.GetTransport(), rand.Text()
	_, err := wire.SendRequest(ctx, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id), Method: string(mcp.MethodToolsCall),
		Params: Args{"name": tool, "arguments": args, "_meta": Args{"progressToken": "watched"}},
	})
	testkit.Fails(b.T, err, "canceled")
	testkit.Check(
		b.T,
		wire.SendNotification(
			b.T.Context(),
			mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{
				Method: string(mcp.MethodNotificationCancelled),
				Params: mcp.NotificationParams{AdditionalFields: Args{"requestId": id}},
			}},
		),
	)
	return context.Cause(ctx).Error()
}

// Listed returns the JSON of each tool by its name.
func (b *Bridge) Listed() map[string]gjson.Result {
	b.T.Helper()
	all := map[string]gjson.Result{}
	for _, tool := range b.rawTools() {
		all[tool.Get("name").Str] = tool
	}
	return all
}

func (b *Bridge) rawTools() []gjson.Result {
	b.T.Helper()
	request := transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION,
		ID:      mcp.NewRequestId(rand.Text()),
		Method:  string(mcp.MethodToolsList),
	}
	response, err := b.Client.GetTransport().SendRequest(b.T.Context(), request)
	testkit.Check(b.T, err)
	return gjson.GetBytes(response.Result, "tools").Array()
}

// ToolListChanges returns a count of the notifications, from now on, that the list of tools has changed.
func (b *Bridge) ToolListChanges() *atomic.Int32 {
	var changes atomic.Int32
	b.Client.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == mcp.MethodNotificationToolsListChanged {
			changes.Add(1)
		}
	})
	return &changes
}

// Prompts returns each prompt's description by its name.
func (b *Bridge) Prompts() map[string]string {
	b.T.Helper()
	listed, err := b.Client.ListPrompts(b.T.Context(), mcp.ListPromptsRequest{})
	testkit.Check(b.T, err)
	prompts := map[string]string{}
	for _, prompt := range listed.Prompts {
		prompts[prompt.Name] = prompt.Description
	}
	return prompts
}

// Prompt returns a prompt's first message.
func (b *Bridge) Prompt(name string, arguments map[string]string) string {
	b.T.Helper()
	got, err := b.Client.GetPrompt(b.T.Context(),
		mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: arguments}})
	testkit.Check(b.T, err)
	return mcp.GetTextFromContent(got.Messages[0].Content)
}

// Resources returns the URI of each resource.
func (b *Bridge) Resources() (uris []string) {
	b.T.Helper()
	listed, err := b.Client.ListResources(b.T.Context(), mcp.ListResourcesRequest{})
	testkit.Check(b.T, err)
	for _, resource := range listed.Resources {
		uris = append(uris, resource.URI)
	}
	return uris
}

// Page returns a resource's text.
func (b *Bridge) Page(uri string) (string, error) {
	read, err := b.Client.ReadResource(b.T.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	if err != nil {
		return "", err
	}
	page, _ := mcp.AsTextResourceContents(read.Contents[0])
	return page.Text, nil
}

// Chain returns the audit chain, which must verify.
func (b *Bridge) Chain() []audit.Entry {
	b.T.Helper()
	dir := audit.Dir(b.State())
	report := audit.Verify(b.T.Context(), dir)
	if report.Status != audit.Pass {
		b.T.Fatalf("the audit chain is broken: %+v", report)
	}
	entries, _, err := audit.Latest(dir, int(report.Entries), func(audit.Entry) bool { return true })
	testkit.Check(b.T, err)
	return entries
}

// A Model answers a prompt that the bridge sends to its client.
type Model func(prompt string) (string, error)

// CreateMessage makes a Model a client's handler.
func (m Model) CreateMessage(_ context.Context, request mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	answer, err := m(mcp.GetTextFromContent(request.Messages[0].Content))
	return &mcp.CreateMessageResult{
		SamplingMessage: mcp.SamplingMessage{Role: mcp.RoleAssistant, Content: mcp.NewTextContent(answer)},
		Model:           "scripted",
	}, err
}

// Option returns the option for Connect with which the client lends this model.
func (m Model) Option() mcpclient.ClientOption { return mcpclient.WithSamplingHandler(m) }
