package search

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Serve()
	m.Run()
}

func TestDocumentsThatThereIsNoTimeForAreCountedAndReadInTheBackground(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	self, err := os.Executable()
	testkit.Check(t, err)
	// This reader answers once the gate is open, with the one line that follows each request.
	gate := w.Outside + "/gate"
	reader := w.Write(w.Home+"/programs/drawbridge-reader", `#!/bin/sh
[ "$1" = --fence-worker ] && exec '`+self+`' "$@"
PATH=/usr/bin:/bin
while read -r request && read -r line; do
  until [ -e '`+gate+`' ]; do sleep 0.05; done
  printf '7\n%s\n0\n{}\n' "$line"
done`)
	testkit.Check(t, os.Chmod(reader, 0o755))
	t.Setenv("PATH", w.Home+"/programs:"+os.Getenv("PATH"))
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		w.Write(name+".eml", "word "+name+"\n")
	}
	w.Write("plain.txt", "word\n")
	p := policy.New(policy.Settings{Home: w.State(), Sandbox: "off", AllowedPaths: []string{w.Dir}})
	editor := files.New(p, nil, reply.MaxSize)
	defer editor.Documents().Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	found, err := New(p, editor).Grep(ctx, Query{Options: regex.Options{Text: "word"}})
	testkit.Check(t, err)
	testkit.Contains(t, found, "plain.txt:1:word", "6 documents not yet searched")

	w.Write(gate, "")
	testkit.Eventually(t, "all are read with no further search", func() bool {
		entries, _ := os.ReadDir(w.State() + "/cache/documents-v1/texts")
		return len(entries) == 6 && !strings.Contains(entries[0].Name()+entries[5].Name(), ".tmp")
	})
}
