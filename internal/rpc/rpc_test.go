package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// connTo returns a connection to a peer that runs serve with each message, and the ids of abandoned calls.
func connTo(serve func(c *Conn, message Object) error) (c *Conn, abandoned *[]int64) {
	abandoned = new([]int64)
	c = NewConn(Peer{
		Send:      func(_ context.Context, message Object) error { return serve(c, message) },
		OnMessage: func(Incoming) {},
		OnAbandon: func(id int64) { *abandoned = append(*abandoned, id) },
	})
	return c, abandoned
}

func TestHowACallEnds(t *testing.T) {
	const answer = `{"id":1,"result":"yes"}`
	for name, test := range map[string]struct {
		messages              []string
		isLost, isCancelled   bool
		sendErr, wantErr      error
		result, errorResponse string
	}{
		"a result":                {messages: []string{answer}, result: "yes"},
		"an error":                {messages: []string{`{"id":1,"error":{"message":"no"}}`}, errorResponse: "no"},
		"stray responses":         {messages: []string{`{"id":9}`, `text`, answer, answer}, result: "yes"},
		"a request with its id":   {messages: []string{`{"id":1,"method":"ping"}`, answer}, result: "yes"},
		"an answer before a loss": {messages: []string{answer}, isLost: true, result: "yes"},
		"a loss":                  {isLost: true, wantErr: ErrLost},
		"a failed send":           {sendErr: ErrClosed, wantErr: ErrLost},
		"a cancellation":          {isCancelled: true, wantErr: context.Canceled},
		"a cancelled send":        {isCancelled: true, sendErr: context.Canceled, wantErr: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			c, abandoned := connTo(func(c *Conn, _ Object) error {
				testkit.Equal(t, c.HasPendingUpTo(0), false)
				testkit.Equal(t, c.HasPendingUpTo(1), true)
				for _, message := range test.messages {
					c.Receive(message)
				}
				if test.isLost {
					c.Lose(nil)
				}
				if test.isCancelled {
					cancel()
				}
				return test.sendErr
			})
			response, err := c.Call(ctx, c.NextID(), "ask", nil)
			testkit.Equal(t, err, test.wantErr)
			testkit.Equal(t, response.Result.Str, test.result)
			testkit.Equal(t, response.Error.Get("message").Str, test.errorResponse)
			testkit.Equal(t, len(*abandoned) == 1, test.isCancelled)
			testkit.Equal(t, c.HasPendingUpTo(c.LastID()), false)
		})
	}
}

func TestResponsesInAnyOrderReachTheirCalls(t *testing.T) {
	const calls = 100
	requests := make(chan Object, calls)
	c, _ := connTo(func(_ *Conn, message Object) error {
		requests <- message
		return nil
	})
	var callers sync.WaitGroup
	for i := range calls {
		callers.Go(func() {
			response, err := c.Call(t.Context(), c.NextID(), fmt.Sprint(i), nil)
			if err != nil || response.Result.Str != fmt.Sprint(i) {
				t.Errorf("call %d got %s, %v", i, response.Result, err)
			}
		})
	}
	var received []Object
	for range calls {
		received = append(received, <-requests)
	}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(calls) {
		c.Receive(string(Encode(Object{"id": received[i]["id"], "result": received[i]["method"]})))
	}
	callers.Wait()
}

func TestTheFirstCauseOfALossIsKept(t *testing.T) {
	c := NewConn(Peer{})
	testkit.Check(t, c.Err())
	c.Lose(errors.New("first"))
	c.Lose(errors.New("second"))
	<-c.Lost()
	testkit.Equal(t, c.Err().Error(), "it ended\nfirst")
}

func TestAnErrorResponseKeepsTheID(t *testing.T) {
	got := gjson.GetBytes(EncodeError(`"a"`, -1, "no"), "[jsonrpc,id,error.code,error.message]")
	testkit.Equal(t, got.Raw, `["2.0","a",-1,"no"]`)
}

func TestCheckedJSONIsEncodedOnOneLine(t *testing.T) {
	for _, arguments := range []string{`{"a":[1,"x\n"]}`, "{\n\"a\":[1,\"x\\n\"]}", "{\"a\":\r[1,\"x\\n\"]}"} {
		encoded := string(
			Encode(Object{"params": Object{"arguments": Checked{Value: []byte(arguments)}}, "none": Object{}}),
		)
		if !gjson.Valid(encoded) || gjson.Get(encoded, "[params.arguments,none]").Raw != `[{"a":[1,"x\n"]},{}]` {
			t.Errorf("%q was encoded as %q", arguments, encoded)
		}
	}
}

func TestReadLinesSkipsBlankLinesAndAByteOrderMark(t *testing.T) {
	var got []string
	err := ReadLines(strings.NewReader("\uFEFFa\r\n\n \nb"), func(message string) { got = append(got, message) })
	testkit.Check(t, err)
	testkit.Equal(t, got, []string{"a", "b"})
}

func TestReadFramesStopsAtABadFrame(t *testing.T) {
	for next, want := range map[string]string{
		"":                           "EOF",
		"Other: 1\r\n\r\n":           "Content-Length",
		"Content-Length: -1\r\n\r\n": "Content-Length",
		fmt.Sprintf("Content-Length: %d\r\n\r\n", MaxMessageSize+1): "Content-Length",
		"Content-Length: 5\r\n\r\n{}":                               "unexpected EOF",
		string(Frame([]byte(`{"a"`))):                               "not a JSON object",
		string(Frame([]byte(`[1]`))):                                "not a JSON object",
	} {
		var got []string
		input := iotest.OneByteReader(strings.NewReader(string(Frame([]byte(`{"é":1}`))) + next))
		testkit.Fails(t, ReadFrames(input, func(message string) { got = append(got, message) }), want)
		testkit.Equal(t, got, []string{`{"é":1}`})
	}
}

func TestAWriterKeepsMessagesWholeAndInOrder(t *testing.T) {
	reader, pipe, err := os.Pipe()
	testkit.Check(t, err)
	defer reader.Close()
	defer pipe.Close()
	random := rand.New(rand.NewPCG(3, 4))
	var messages [][]byte
	for i := range 60 {
		messages = append(messages, bytes.Repeat([]byte{byte(i)}, 1<<random.IntN(19)))
	}
	w := NewWriter(pipe, 100<<10, func() { t.Error("a write failed") })
	go func() {
		for _, message := range messages {
			if err := w.Send(t.Context(), message); err != nil {
				t.Error(err)
			}
		}
	}()
	want := bytes.Join(messages, nil)
	got := make([]byte, len(want))
	_, err = io.ReadFull(reader, got)
	testkit.Check(t, err)
	testkit.Equal(t, bytes.Equal(got, want), true)
}

func TestAWriterIsBoundedAndReportsAFailure(t *testing.T) {
	reader, pipe := io.Pipe()
	failed := make(chan struct{})
	w := NewWriter(pipe, 4, func() { close(failed) })
	testkit.Check(t, w.TrySend([]byte("over the limit")))
	testkit.Equal(t, w.TrySend([]byte("a")), ErrFull)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Equal(t, w.Send(cancelled, []byte("a")), context.Canceled)

	reader.Close()
	testkit.Equal(t, w.Send(t.Context(), []byte("a")), ErrClosed)
	<-failed
}
