package main

import (
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

func TestANarrowerPolicyOnEitherSideStopsAJob(t *testing.T) {
	for _, narrowed := range []string{"sender", "worker"} {
		t.Run(narrowed, func(t *testing.T) {
			w := world(t)
			d, claude := paired(w)
			startWorker(w, claude)
			job := d.send("hang")
			testkit.Eventually(t, "the job's start", func() bool { return slices.Contains(ran(w), "hang") })
			if narrowed == "sender" {
				w.Write(w.State()+"/config.yaml", "deniedPaths: [.env]\n")
			} else {
				testkit.Check(t, d.Close())
				w.Write(w.State()+"/config.yaml", "deniedPaths: [.env]\n")
				d, _ = paired(w)
			}
			d.ends(job, mailbox.Cancelled, "narrowed the policy")
		})
	}
}
