package bridge

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// BenchmarkStdio compares the stdio loop with mcp-go's own, on a tool that returns its argument. Neither side checks
// arguments or audits, so only reading, decoding, dispatching and encoding are measured.
func BenchmarkStdio(b *testing.B) {
	small := "hello"
	large := strings.Repeat(`a line of a file\n`, 1<<16) // about 1 MB
	b.Run("small/drawbridge", func(b *testing.B) { benchmarkEcho(b, serveOurs, small) })
	b.Run("small/mcp-go", func(b *testing.B) { benchmarkEcho(b, serveMCPGo, small) })
	b.Run("large/drawbridge", func(b *testing.B) { benchmarkEcho(b, serveOurs, large) })
	b.Run("large/mcp-go", func(b *testing.B) { benchmarkEcho(b, serveMCPGo, large) })
}

// echoServer returns a server whose one tool returns its text, which it finds with arguments.
func echoServer(arguments func(context.Context, mcp.CallToolRequest) any) *server.MCPServer {
	s := server.NewMCPServer("echo", "1")
	s.AddTool(mcp.NewTool("echo"), func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(arguments(ctx, call).(map[string]any)["text"].(string)), nil
	})
	return s
}

func serveOurs(in io.Reader, out io.Writer) error {
	s := &Server{
		protocol: echoServer(func(ctx context.Context, _ mcp.CallToolRequest) any { return requestIn(ctx).arguments }),
		session:  newSession(),
		env:      Env{Log: slog.New(slog.DiscardHandler)},
		onReply:  func() {},
	}
	return s.serve(context.Background(), in, out)
}

func serveMCPGo(in io.Reader, out io.Writer) error {
	protocol := echoServer(func(_ context.Context, call mcp.CallToolRequest) any { return call.Params.Arguments })
	return server.NewStdioServer(protocol).Listen(context.Background(), in, out)
}

// benchmarkEcho makes one call after another. text is escaped as in a JSON string.
func benchmarkEcho(b *testing.B, serve func(io.Reader, io.Writer) error, text string) {
	b.Helper()
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- serve(serverIn, serverOut) }()
	call := []byte(callLine(1, "echo", `{"text":"`+text+`"}`) + "\n")
	replies := bufio.NewReaderSize(out, 2*len(call)+1024)

	b.ReportAllocs()
	var reply []byte
	for b.Loop() {
		_, err := in.Write(call)
		testkit.Check(b, err)
		reply, err = replies.ReadSlice('\n')
		testkit.Check(b, err)
	}
	if !bytes.Contains(reply, []byte(text)) {
		b.Fatalf("the reply lacks the text: %.200s", reply)
	}
	in.Close()
	testkit.Check(b, <-served)
}
