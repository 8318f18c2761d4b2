package main

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Serve() // Some tests open a fence of their own.
	bridgetest.Main(m, main)
}

type args = bridgetest.Args

func at(path string) args { return args{"path": path} }

func write(path, content string) args { return args{"path": path, "content": content} }

func edit(path, old, replacement string) args {
	return args{"path": path, "edits": []args{{"oldText": old, "newText": replacement}}}
}

func transfer(source, destination string) args {
	return args{"source": source, "destination": destination}
}

func with(a args, name string, value any) args {
	a[name] = value
	return a
}

func TestReference(t *testing.T) { bridgetest.New(t).CheckReference("filesystem") }

func TestEveryProtocolVersionIsServed(t *testing.T) {
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			w := testkit.NewWorld(t)
			b := bridgetest.Connect(w, bridgetest.Command(w, nil), version)
			testkit.Equal(t, b.Client.ProtocolVersion(), version)
			b.OK("write_file", write("a.txt", "hello\n"))
			testkit.Equal(t, b.OK("read_file", at(b.Path("a.txt"))), "1\thello")
			b.Fails("read_file", at("missing.txt"), "does not exist")
		})
	}
}

func TestWritingIsOffByDefault(t *testing.T) {
	b := bridgetest.New(t, "READ_ONLY=")
	tools, err := b.Tools(t.Context())
	testkit.Check(t, err)
	testkit.Equal(
		t,
		slices.ContainsFunc(tools, func(tool client.Tool) bool { return !*tool.Annotations.ReadOnlyHint }),
		false,
	)
	testkit.Equal(
		t,
		slices.ContainsFunc(
			tools,
			func(tool client.Tool) bool { return strings.Contains(tool.Description, "--write") },
		),
		true,
	)
	b.Fails("write_file", write("a.txt", "x"), "READ_ONLY=false")
	b.Lacks("a.txt")
}

func TestWithNoFolderTheRefusalSaysHowToGrantOne(t *testing.T) {
	b := bridgetest.New(t, "ALLOWED_PATHS=")
	b.Fails("read_file", at(b.Write("a.txt", "x")), "ALLOWED_PATHS", "drawbridge allow")
}

func TestAWrongSettingIsToldToEachCallAndStdoutStaysJSON(t *testing.T) {
	w := testkit.NewWorld(t)
	cmd := bridgetest.Command(w, nil, "LOG_LEVEL=debug", "READ_ONLY=perhaps")
	var logged bytes.Buffer
	cmd.Stderr = &logged
	cmd.Stdin = strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
			`"capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_directory","arguments":{"path":"."}}}
`,
	)
	out, err := cmd.Output()
	testkit.Check(t, err)
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	testkit.Equal(t, len(lines), 2)
	for _, line := range lines {
		if !gjson.Valid(line) {
			t.Fatalf("stdout has a line that is not JSON: %q", line)
		}
		testkit.Equal(t, gjson.Get(line, "jsonrpc").Str, "2.0")
	}
	testkit.Contains(t, lines[1], "READ_ONLY", "perhaps", `"isError":true`)
	testkit.Contains(t, logged.String(), "READ_ONLY")
}

func TestArgumentsSentAsStringsKeepTheirTypes(t *testing.T) {
	b := bridgetest.New(t)
	b.OK("write_file", write("5", "[\"a\"]\ntrue\n"))
	testkit.Contains(t, b.OK("read_file", args{"path": "5", "offset": "2"}), "2\ttrue")
	testkit.Contains(t, b.OK("read_multiple_files", args{"paths": `["5"]`}), "1\t[\"a\"]")
	b.Fails("read_file", args{"file_path": "5"}, `did you mean "path"`)
}

func TestCallsAreOnRecordWithoutContent(t *testing.T) {
	b := bridgetest.New(t)
	b.OK("write_file", write("a.txt", "dear diary"))
	b.OK("read_file", at("a.txt"))
	b.Fails("edit_file", edit("a.txt", "dear dairy", "x"), "dear diary")
	b.Fails("read_file", at(b.Outside))
	var kinds, all []string
	for _, entry := range b.Chain() {
		kinds, all = append(kinds, entry.Kind+" "+entry.Tool), append(all, string(entry.Data))
	}
	testkit.Equal(
		t,
		kinds,
		[]string{
			"start write_file",
			"end write_file",
			"call read_file",
			"start edit_file",
			"end edit_file",
			"refusal read_file",
		},
	)
	testkit.Contains(t, all[1], "a.txt")
	testkit.Omits(t, strings.Join(all, ""), "dear")
}

func TestAChangeThatCannotBeRecordedIsRefused(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write(w.State()+"/audit", "a file where the folder should be")
	bridgetest.Start(w).Fails("write_file", write("a.txt", "x"), "must be on record")
	w.Lacks("a.txt")
}
