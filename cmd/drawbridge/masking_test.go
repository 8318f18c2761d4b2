package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// everythingKept returns the content of all files below some entries of the state folder.
func (p *person) everythingKept(entries ...string) string {
	var all strings.Builder
	for _, entry := range entries {
		for _, content := range p.Snapshot(filepath.Join(p.State(), entry)) {
			all.WriteString(content)
		}
	}
	return all.String()
}

func TestSecretsInCommandsAreKeptNowhere(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	for name, command := range map[string]string{
		"attached option": "mysql -phunter2 shop",
		"separate option": "sshpass -p hunter2 ssh -p 22 host",
		"pipe":            "echo hunter2 | docker login",
		"here-document":   "cat > .env <<EOF\nDB_PASS=hunter2\nEOF",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPerson(t)
			p.env = append(p.env, "LOG_LEVEL=debug")
			monitor := p.follow("monitor", "--json")
			monitor("watching")
			// The command is recorded, and never reached.
			const innocents = "mkdir -p x; PASSED=3; exit\n"
			p.connect("shell").OK("run_background", object{"command": innocents + command})

			shown, kept := monitor("run_background"), p.everythingKept("audit", "logs", "jobs")
			testkit.Omits(t, kept, "hunter2")
			testkit.Omits(t, shown, "hunter2")
			testkit.Contains(t, p.everythingKept("audit"), "mkdir -p x; PASSED=3", "[REDACTED]")
			testkit.Contains(t, p.everythingKept("jobs"), "mkdir -p x; PASSED=3", "[REDACTED]")
			testkit.Contains(t, shown, "mkdir -p x; PASSED=3", "[REDACTED]")
		})
	}
}

func TestSecretsInArgumentListsAreKeptNowhere(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	monitor := p.follow("monitor", "--json")
	monitor("watching")
	p.connect("relay").Try("update_mcp_config", object{
		"name": "db", "command": "mysql", "args": []string{"--api-key", "abc123xyz", "-phunter2", "shop"},
	})

	shown, kept := monitor("update_mcp_config"), p.everythingKept("audit", "logs")
	testkit.Omits(t, kept, "abc123xyz", "hunter2")
	testkit.Omits(t, shown, "abc123xyz", "hunter2")
	testkit.Contains(t, kept, `["--api-key","[REDACTED]","-p[REDACTED]","shop"]`)
}
