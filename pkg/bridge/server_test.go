package bridge

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

type echoInput struct {
	Text   string   `json:"text"`
	Secret string   `json:"secret,omitempty" audit:"digest"`
	Count  int      `json:"count,omitempty" min:"0"`
	On     *bool    `json:"on,omitempty"`
	ID     ID       `json:"id,omitempty"`
	Mode   string   `json:"mode,omitempty" enum:"a,b"`
	Names  []string `json:"names,omitempty" max:"3"`
	Pairs  []struct {
		Key string `json:"key"`
	} `json:"pairs,omitempty"`
}

// A wire is a server, spoken to line by line, as no client library would.
type wire struct {
	*testkit.World
	server  *Server
	in      io.WriteCloser
	out     *bufio.Reader
	started chan struct{} // a call to wait or stall has begun
	release chan struct{}
	late    chan func(int64, string)
	served  chan error
}

func newWire(t *testing.T, adjust ...func(*Server)) *wire {
	t.Helper()
	w := &wire{
		World: testkit.NewWorld(t), started: make(chan struct{}, 500), release: make(chan struct{}),
		late: make(chan func(int64, string), 2), served: make(chan error, 1),
	}
	tool := func(name string, effect Effect, run func(context.Context) (string, error)) Tool {
		return NewTool(
			Spec{Name: name, Effect: effect},
			func(ctx context.Context, _ struct{}) (Reply, error) { return Text(run(ctx)) },
		)
	}
	env := Env{
		Policy: policy.New(policy.Settings{Home: w.State()}),
		Audit:  audit.Open(w.State()),
		Log:    slog.New(slog.DiscardHandler),
	}
	tools := []Tool{
		NewTool(
			Spec{Name: "say_back"},
			func(_ context.Context, in echoInput) (Reply, error) { return Record(in, nil) },
		),
		tool("panic", Changes, func(context.Context) (string, error) { panic("on purpose") }),
		tool("long", Reads, func(context.Context) (string, error) { return strings.Repeat("語", reply.MaxSize), nil }),
		tool("wait", Reads, func(ctx context.Context) (string, error) {
			w.started <- struct{}{}
			select {
			case <-w.release:
			case <-ctx.Done():
			}
			return "waited", ctx.Err()
		}),
		tool("stall", Reads, func(context.Context) (string, error) { <-w.release; return "late", nil }),
		tool("progress", Reads, func(ctx context.Context) (string, error) {
			for _, done := range []int64{5, 5, 4, 9} {
				Progress(ctx)(done, "items")
				time.Sleep(progressInterval)
			}
			time.Sleep(progressInterval)
			w.late <- Progress(context.WithoutCancel(ctx))
			return "done", nil
		}),
	}
	unchanging := func() policy.Loaded { return policy.Loaded{Policy: env.Policy} }
	w.server = newServer("test", env, unchanging, func(Env) []Tool { return tools })
	for _, change := range adjust {
		change(w.server)
	}
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	w.in, w.out = in, bufio.NewReader(out)
	go func() {
		w.served <- w.server.serve(context.Background(), serverIn, serverOut)
		serverOut.Close()
	}()
	t.Cleanup(func() {
		w.finish()
		_ = env.Audit.Sync()
	})
	return w
}

// finish closes the input, and gives all that the server still says.
func (w *wire) finish() string {
	w.in.Close()
	rest, err := io.ReadAll(w.out)
	testkit.Check(w.T, err)
	return string(rest)
}

func (w *wire) send(line string) {
	_, err := io.WriteString(w.in, line+"\n")
	testkit.Check(w.T, err)
}

func (w *wire) next() gjson.Result {
	line, err := w.out.ReadString('\n')
	testkit.Check(w.T, err)
	testkit.Equal(w.T, gjson.Valid(line), true)
	return gjson.Parse(line)
}

// callLine has its id last, as the TypeScript SDK writes it.
func callLine(id int, tool, arguments string) string {
	return fmt.Sprintf(
		`{"method":"tools/call","params":{"name":%q,"arguments":%s},"jsonrpc":"2.0","id":%d}`,
		tool,
		arguments,
		id,
	)
}

func (w *wire) call(tool, arguments string) (text string, failed bool) {
	w.send(callLine(1, tool, arguments))
	answer := w.next()
	testkit.Equal(w.T, answer.Get("id").Raw, "1")
	return answer.Get("result.content.0.text").Str, answer.Get("result.isError").Bool()
}

func (w *wire) chain() string { return w.Read(audit.Dir(w.State()) + "/000001.jsonl") }

func TestArgumentsAreTakenAsTheirDeclaredTypes(t *testing.T) {
	w := newWire(t)
	for _, test := range []struct{ sent, want string }{
		{
			sent: `{"text":"5","count":"5","on":"True","names":"[\"a\"]"}`,
			want: `{"text":"5","count":5,"on":true,"names":["a"]}`,
		},
		{
			sent: `{"text":"[\"a\"]","count":2.0,"id":7,"mode":"B"}`,
			want: `{"text":"[\"a\"]","count":2,"id":"7","mode":"b"}`,
		},
		{
			sent: `{"text":"","on":null,"names":"2024","pairs":{"key":"k"}}`,
			want: `{"text":"","count":0,"names":["2024"],"pairs":[{"key":"k"}]}`,
		},
		{
			sent: `"{\"text\":\"x\",\"pairs\":\"[{\\\"key\\\":\\\"k\\\"}]\"}"`,
			want: `{"text":"x","count":0,"pairs":[{"key":"k"}]}`,
		},
	} {
		got, _ := w.call("say.back", test.sent)
		testkit.Equal(t, got, test.want)
	}
}

func TestBadArgumentsAreNamedAndRecorded(t *testing.T) {
	w := newWire(t)
	cases := map[string]string{
		`{}`:                                   `"text" is required`,
		`{"text":null}`:                        `"text" is required`,
		`{"text":1.0}`:                         `"text" must be a string`,
		`{"text":"a","TEXT":"b"}`:              `unknown argument "TEXT"; did you mean "text"?`,
		`{"text":"a","text":"b"}`:              `gives "text" twice`,
		`{"text":"a","item_count":1}`:          `did you mean "count"?`,
		`{"text":"a","count":1.5}`:             "whole number",
		`{"text":"a","count":"many"}`:          "whole number",
		`{"text":"a","count":-1}`:              "0 or more",
		`{"text":"a","count":1e999}`:           "out of range",
		`{"text":"a","on":"maybe"}`:            "true or false",
		`{"text":"a","mode":"c"}`:              "one of a, b",
		`{"text":"a","names":["","","",""]}`:   "3 or less",
		`{"text":"a","pairs":[{"kye":"k"}]}`:   `"pairs[0].kye"; did you mean "key"?`,
		`{"text":"a","secret":"hidden\ud83d"}`: "half an emoji",
		`[1]`:                                  "must be an object",
		`{"text":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}`: "nested more than 10,000",
	}
	for sent, want := range cases {
		got, failed := w.call("say_back", sent)
		testkit.Contains(t, got, want)
		testkit.Equal(t, failed, true)
	}
	testkit.Equal(t, strings.Count(w.chain(), `"kind":"refusal"`), len(cases))
	testkit.Omits(t, w.chain(), "hidden")
}

func TestTheServerGoesOnAfterBadMessages(t *testing.T) {
	w := newWire(t)
	for sent, want := range map[string]string{
		"not json":                            `null -32700`,
		`[` + callLine(1, "long", "{}") + `]`: `null -32700`,
		`{"jsonrpc":"2.0","id":"x","method":"tools/list",`: `"x" -32600`,
		`{"jsonrpc":"2.0","id":2,"method":"nothing"}`:      `2 -32601`,
		"\r\n\uFEFF" + callLine(3, "missing", "{}") + "\r": `3 -32602`,
	} {
		w.send(sent)
		answer := w.next()
		testkit.Equal(t, answer.Get("id").Raw+" "+answer.Get("error.code").Raw, want)
	}
	testkit.Contains(t, w.chain(), `"tool":"missing"`)

	got, _ := w.call("say_back", `{"text":"`+strings.Repeat("x", rpc.MaxMessageSize)+`"}`)
	testkit.Contains(t, got, "over the limit of 128 MB")
	got, failed := w.call("panic", "{}")
	testkit.Equal(t, failed, true)
	testkit.Contains(t, got, "on purpose")
	got, _ = w.call("long", "{}")
	testkit.Contains(t, got, "語\n[cut: ")
	testkit.Equal(t, len(got) <= reply.MaxSize, true)
}

func TestSlowCallsHoldUpNoOther(t *testing.T) {
	w := newWire(t)
	const slow = 300
	for id := range slow {
		w.send(callLine(100+id, "wait", "{}"))
		<-w.started
	}
	got, _ := w.call("say_back", `{"text":"quick"}`)
	testkit.Contains(t, got, "quick")
	close(w.release)
	testkit.Equal(t, strings.Count(w.finish(), "waited"), slow)
}

func TestACancelledCallStopsAndIsNotAnswered(t *testing.T) {
	w := newWire(t)
	w.send(callLine(7, "wait", "{}"))
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
	testkit.Equal(t, w.finish(), "")
	testkit.Contains(t, w.chain(), `"outcome":"cancelled"`)
}

func TestACallIsAnsweredInTimeAndOnce(t *testing.T) {
	w := newWire(t, func(s *Server) { s.workTimeout, s.replyTimeout = 10*time.Millisecond, time.Second })
	got, _ := w.call("wait", "{}")
	testkit.Contains(t, got, "when the reply was due")
	got, _ = w.call("stall", "{}")
	testkit.Contains(t, got, "did not finish within")
	close(w.release)
	testkit.Equal(t, w.finish(), "")
}

func TestTheServerEndsWhenTheClientGoesMidCall(t *testing.T) {
	w := newWire(t)
	w.send(callLine(1, "wait", "{}"))
	<-w.started
	testkit.Contains(t, w.finish(), "canceled")
	testkit.Check(t, <-w.served)
}

func TestProgressRisesAndEndsWithTheReply(t *testing.T) {
	w := newWire(t)
	w.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"progress","_meta":{"progressToken":"p"}}}`)
	for _, want := range []string{`["p",5]`, `["p",9]`} {
		testkit.Equal(t, w.next().Get("params.[progressToken,progress]").Raw, want)
	}
	testkit.Equal(t, w.next().Get("id").Raw, "1")
	go (<-w.late)(10, "too late")
	got, _ := w.call("progress", "{}") // with no token, the next line is the reply
	testkit.Equal(t, got, "done")
}

func TestTheChainHoldsNoSecretOrContent(t *testing.T) {
	w := newWire(t)
	w.call("say_back", `{"text":"PASSWORD=hunter2 make","secret":"diary"}`)
	testkit.Contains(
		t,
		w.chain(),
		"PASSWORD=[REDACTED] make",
		`"secret":{"bytes":5,"sha256":"`+audit.DigestOf([]byte("diary")).SHA256,
	)
	testkit.Omits(t, w.chain(), "hunter2", "diary")
}
