package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A collector is the real OpenTelemetry Collector, which writes all that it gets to a file.
type collector struct {
	*testkit.World
	address string
}

func (c collector) start() (stop func()) {
	c.T.Helper()
	config := c.Write("collector.yaml", fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {file: {path: %q, append: true, flush_interval: 50ms}}
service:
  telemetry: {metrics: {level: none}}
  pipelines: {logs: {receivers: [otlp], exporters: [file]}}
`, c.address, c.Path("received.jsonl")))
	cmd := exec.Command(testkit.HeavyVariable(c.T, "OTEL_COLLECTOR", "the Collector's program"), "--config", config)
	testkit.Check(c.T, cmd.Start())
	stop = func() {
		_ = cmd.Process.Signal(os.Interrupt) // It may have been stopped already.
		_ = cmd.Wait()
	}
	c.T.Cleanup(stop)
	return stop
}

// received returns the body of each record by its hash.
func (c collector) received() map[string]string {
	data, _ := os.ReadFile(c.Path("received.jsonl"))
	bodies := map[string]string{}
	for line := range strings.Lines(string(data)) {
		for _, record := range gjson.Get(line, "resourceLogs.0.scopeLogs.0.logRecords").Array() {
			hash := record.Get(`attributes.#(key=="drawbridge.hash").value.stringValue`).Str
			bodies[hash] = record.Get("body.stringValue").Str
		}
	}
	return bodies
}

func TestTheCollectorHasEveryEntryAfterAnOutage(t *testing.T) {
	c := collector{testkit.NewWorld(t), testkit.FreeAddress(t)}
	stop := c.start()
	p := newPersonWith(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+c.address)
	hasAll := func() bool {
		received := c.received()
		for line := range strings.Lines(p.Read(filepath.Join(p.State(), "audit", "000001.jsonl"))) {
			if received[gjson.Get(line, "hash").Str]+"\n" != line {
				return false
			}
		}
		return true
	}
	b := p.start("task")
	b.OK("create_task", object{"title": "Before"})
	testkit.Eventually(t, "the first entries", hasAll)

	stop()
	for range 3000 {
		b.OK("list_tasks", nil)
	}
	testkit.Contains(t, p.fails("audit", "export"), "could not be sent")
	testkit.Contains(t, p.fails("audit", "archive", p.Outside), "have not been exported")
	report, _ := p.command(filepath.Join(built, "drawbridge"), "doctor").Output()
	testkit.Contains(t, string(report), "audit export", "nothing is lost")
	testkit.Check(t, b.Close())
	testkit.Equal(t, hasAll(), false)

	c.start() // No bridge runs now.
	testkit.Eventually(t, "the entries of the outage", hasAll)
	for hash := range c.received() {
		testkit.Contains(t, p.runs("audit", "verify", "--hash", hash), "PASS", "has the hash that was kept")
		break
	}
	testkit.Contains(t, p.runs("audit", "export"), "has accepted all")
}

func TestAKeptHashShowsThatTheWholeChainWasRewritten(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.runs("call", "task:create_task", `{"title": "A"}`)
	kept := strings.Fields(p.Read(filepath.Join(p.State(), "audit", "head")))[2]
	p.runs("call", "task:list_tasks")
	testkit.Contains(t, p.runs("audit", "verify", "--hash", " "+strings.ToUpper(kept)), "PASS", "Entry 2 has the hash")
	testkit.Contains(t, p.fails("audit", "verify", "--hash", kept[:8]), "64 hex digits")

	testkit.Check(t, os.RemoveAll(filepath.Join(p.State(), "audit")))
	p.runs("call", "task:create_task", `{"title": "B"}`)
	testkit.Contains(t, p.runs("audit", "verify"), "PASS")
	testkit.Contains(t, p.fails("audit", "verify", "--hash", kept), "FAIL", "rewritten")
}
