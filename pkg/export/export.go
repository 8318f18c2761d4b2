// Package export sends the audit chain to an organisation's own systems.
//
// A bridge calls Watch, which starts drawbridge-exporter whenever entries wait. That helper has the OpenTelemetry SDK,
// which would slow a bridge's start, and runs package otlp. So no call ever waits for the receiver.
package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const version = 1

// A State is how far the chain has been sent to one endpoint. docs/formats.md gives the format.
type State struct {
	Version int `json:"v"`
	// Cursor is at the last entry that the endpoint has accepted.
	audit.Cursor
	// Problem is why the latest attempt failed, or "".
	Problem string `json:"problem,omitempty"`
}

// A Target is the endpoint in some settings.
type Target struct{ policy.Settings }

// file returns the path of the Target's state. Each endpoint has its own, so a new one gets the whole chain.
func (t Target) file() string {
	return filepath.Join(t.Home, "export", audit.DigestOf([]byte(t.OTLPEndpoint)).SHA256[:16]+".json")
}

// Lock returns the lock that a running exporter holds.
func (t Target) Lock() *statefile.Lock { return statefile.NewLock(t.file() + ".lock") }

// State returns the stored state. One that is damaged counts as none, so that all is sent again.
func (t Target) State() (s State, err error) {
	data, err := os.ReadFile(t.file())
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && json.Unmarshal(data, &s) != nil:
		return State{}, nil //nolint:nilerr // Sending all again loses nothing.
	case s.Version > version:
		return s, fmt.Errorf("%s has format version %d; upgrade Drawbridge", t.file(), s.Version)
	}
	return s, err
}

// Save stores a state. The caller holds the Lock.
func (t Target) Save(s State) error {
	s.Version = version
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return statefile.Replace(t.file(), append(data, '\n'))
}

// IsBehind reports whether there is an endpoint, and some entry may not have reached it.
func (t Target) IsBehind() bool {
	if t.OTLPEndpoint == "" {
		return false
	}
	state, stateErr := t.State()
	waiting, err := audit.After(audit.Dir(t.Home), state.Cursor, 1)
	return len(waiting) > 0 || err != nil || stateErr != nil
}

// Command returns the command that runs the exporter for a policy's endpoint.
func Command(ctx context.Context, p *policy.Policy, args ...string) (*exec.Cmd, error) {
	program, err := sandbox.FindHelper(p, catalog.Exporter)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = filepath.Dir(program)
	// These may have come from a flag, or from a bridge's own section.
	cmd.Env = append(os.Environ(),
		"OTEL_EXPORTER_OTLP_ENDPOINT="+p.OTLPEndpoint, "OTEL_EXPORTER_OTLP_HEADERS="+p.OTLPHeaders)
	return cmd, nil
}

// Start starts an exporter if entries wait and none runs. That outlives the caller, and ends by itself.
func Start(p *policy.Policy) error {
	target := Target{Settings: p.Settings}
	if !target.IsBehind() {
		return nil
	}
	trying, cancel := context.WithCancel(context.Background())
	cancel() // The lock is then tried once.
	lock := target.Lock()
	if lock.Acquire(trying) != nil {
		return nil //nolint:nilerr // An exporter has it.
	}
	lock.Release()
	cmd, err := Command(context.Background(), p, "--follow")
	if err != nil {
		return err
	}
	sandbox.Isolate(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // The state says what went wrong.
	return nil
}

// Watch calls Start every few seconds, with the policy that is then in force. It tells report of each new failure.
func Watch(current func() policy.Loaded, report func(error)) {
	var reported string
	for range time.Tick(2 * time.Second) {
		if err := Start(current().Policy); err != nil && err.Error() != reported {
			reported = err.Error()
			report(err)
		}
	}
}
