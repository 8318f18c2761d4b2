// Package otlp is drawbridge-exporter's engine. It sends chain entries as OTLP logs over HTTP, each at least once.
//
// Start with Run. The SDK's batch processor drops what it cannot send, so the records are collected here, and the
// cursor moves only when the receiver has accepted a whole batch.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/log"
	sdk "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/export"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	// batchBytes is about how much of the chain goes in one request.
	batchBytes = 512 << 10
	// A follower ends when nothing has come for maxIdle, or the receiver has been away for maxOutage. A bridge then
	// starts the next.
	maxIdle, maxOutage = 10 * time.Second, 10 * time.Minute
	// The pause after a failure doubles from minPause to maxPause.
	minPause, maxPause = 250 * time.Millisecond, 15 * time.Second
)

// A sender sends one target's entries. It is the processor of its own logger.
type sender struct {
	target   export.Target
	exporter sdk.Exporter
	logger   log.Logger
	batch    []sdk.Record
}

// Run sends all that the target's endpoint has not accepted yet. With follow it also waits out failures, and stays for
// further entries; it then leaves the work to an exporter that already runs.
func Run(ctx context.Context, target export.Target, follow bool) error {
	s, err := newSender(ctx, target)
	if err != nil {
		return errors.Join(err, s.note(err))
	}
	if !follow {
		return s.catchUp(ctx) // If a follower sends the same entries, they arrive twice.
	}
	trying, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	lock := target.Lock()
	if lock.Acquire(trying) != nil {
		return nil //nolint:nilerr // Another exporter has it.
	}
	defer lock.Release()
	// The lock's file goes with the state folder, and then there is nothing to send.
	for lastSent, pause := time.Now(), minPause; ctx.Err() == nil && lock.Check() == nil; time.Sleep(pause) {
		switch {
		case !target.IsBehind():
			if time.Since(lastSent) > maxIdle {
				return nil
			}
		case s.catchUp(ctx) == nil:
			lastSent, pause = time.Now(), minPause
		case time.Since(lastSent) > maxOutage:
			return nil
		default:
			pause = min(2*pause, maxPause)
		}
	}
	return nil
}

func newSender(ctx context.Context, target export.Target) (*sender, error) {
	s := &sender{target: target}
	endpoint, err := url.Parse(target.OTLPEndpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return s, errors.New(
			"OTEL_EXPORTER_OTLP_ENDPOINT must be an address such as https://collector.example.com:4318",
		)
	}
	endpoint.Path = strings.TrimSuffix(strings.TrimSuffix(endpoint.Path, "/"), "/v1/logs") + "/v1/logs"
	s.exporter, err = otlploghttp.New(ctx,
		otlploghttp.WithEndpointURL(endpoint.String()),
		otlploghttp.WithCompression(otlploghttp.GzipCompression),
		otlploghttp.WithRetry(otlploghttp.RetryConfig{Enabled: false}))
	machine, _ := os.Hostname()
	source := resource.NewSchemaless(
		attribute.String("service.name", "drawbridge"), attribute.String("service.version", version.Version),
		attribute.String("host.name", machine), attribute.String("user.name", target.PersonsName()))
	s.logger = sdk.NewLoggerProvider(sdk.WithResource(source), sdk.WithProcessor(s)).Logger("drawbridge.audit")
	return s, err
}

// catchUp sends batches until none is left, or one fails.
func (s *sender) catchUp(ctx context.Context) error {
	for {
		state, err := s.target.State()
		if err != nil {
			return err
		}
		entries, err := audit.After(audit.Dir(s.target.Home), state.Cursor, batchBytes)
		if err == nil && len(entries) == 0 {
			return nil
		}
		if err == nil {
			err = s.send(ctx, entries)
		}
		if err != nil {
			return errors.Join(err, s.note(err))
		}
		if err := s.target.Save(export.State{Cursor: entries[len(entries)-1].Cursor}); err != nil {
			return err
		}
	}
}

// note keeps a failure in the state, where doctor finds it.
func (s *sender) note(failure error) error {
	state, err := s.target.State()
	if problem := redact.String(failure.Error()); err == nil && state.Problem != problem {
		state.Problem = problem
		return s.target.Save(state)
	}
	return err
}

func (s *sender) send(ctx context.Context, entries []audit.Found) error {
	s.batch = s.batch[:0]
	for _, e := range entries {
		var record log.Record
		at, _ := time.Parse(time.RFC3339, e.Time) // The line has the time as it was written.
		record.SetTimestamp(at)
		record.SetSeverity(log.SeverityInfo)
		record.SetEventName("drawbridge." + e.Kind)
		record.SetBody(attribute.StringValue(e.Line))
		record.AddAttributes(
			attribute.Int64("drawbridge.seq", e.Seq), attribute.String("drawbridge.tool", e.Tool),
			attribute.String("drawbridge.hash", e.Hash), attribute.String("drawbridge.prev_hash", e.PrevHash))
		s.logger.Emit(ctx, record)
	}
	if err := s.exporter.Export(ctx, s.batch); err != nil {
		return fmt.Errorf("entry %d and those after it could not be sent: %w", entries[0].Seq, err)
	}
	return nil
}

// OnEmit adds a record to the batch.
func (s *sender) OnEmit(_ context.Context, record *sdk.Record) error {
	s.batch = append(s.batch, record.Clone())
	return nil
}

func (*sender) Enabled(context.Context, sdk.EnabledParameters) bool { return true }
func (*sender) ForceFlush(context.Context) error                    { return nil }
func (*sender) Shutdown(context.Context) error                      { return nil }
