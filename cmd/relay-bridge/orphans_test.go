package main

import (
	"os"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAKilledWorkerLeavesNoProcess(t *testing.T) {
	w := world(t)
	d, claude := paired(w)
	// This Claude Code has a child, and neither heeds a request to end.
	w.Write(w.Outside+"/claude", `#!/bin/sh
[ "$1" = --version ] && exec echo 0.1 stand-in
trap '' TERM
cat > /dev/null
sleep 300 &
echo began > "${0%/*}/ran"
wait
`)
	worker := verb(w, []string{claude}, "work")
	testkit.Check(t, worker.Start())
	defer worker.Process.Kill() //nolint:errcheck // by then it should be gone
	d.send("anything")
	testkit.Eventually(t, "the job", func() bool { return len(ran(w)) > 0 })
	started := testkit.Descendants(worker.Process.Pid)
	testkit.Check(t, worker.Process.Signal(os.Kill))
	testkit.Fails(t, worker.Wait(), "killed")
	testkit.AllEnd(t, started)
}
