package monitor

import (
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestParseLogs(t *testing.T) {
	const at = "2026-01-02T03:04:05.000Z "
	for _, c := range []struct{ content, server, want string }{
		{content: "plain\r\nlines\r\n", want: "file plain|file lines"},
		{content: at + "[info] [notes] up\n  detail", want: "notes info: up|file   detail"},
		{content: at + "[info] [a] up\n" + at + "[a] [info] up { metadata: undefined }", want: "a info: up"},
		{content: at + "[info] [a] up\n" + at + "[info] [b] up", want: "a info: up|b info: up"},
		{content: at + "[info] [a] up\n" + at + "[warn] [Big] up", server: "big", want: "Big warn: up"},
		{content: "time=" + at + "msg=x\ntime=" + at + "msg=x", want: "file msg=x"},
	} {
		logs := Logs{Server: c.server, seen: map[string]bool{}, mask: strings.Clone}
		var got []string
		for _, line := range logs.parse(c.content, "file", time.Time{}) {
			got = append(got, line.source+" "+line.text)
			testkit.Equal(t, line.time.IsZero(), !strings.Contains(c.content, at))
		}
		testkit.Equal(t, strings.Join(got, "|"), c.want)
	}
}
