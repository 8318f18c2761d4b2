package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// hasWorkerFor reports whether a worker is alive whose side also allows a folder, or with no folder any.
func (s *Service) hasWorkerFor(ctx context.Context, folder string) bool {
	box, err := s.mailbox(ctx)
	return err == nil && slices.ContainsFunc(box.Workers(ctx), func(beat mailbox.Beat) bool {
		_, err := s.policy.Narrowed(beat.Grant).Resolve(cmp.Or(folder, "."), policy.Read)
		return err == nil
	})
}

// askWorker has a worker perform an action that runs no model, and waits up to maxWait for its answer.
func (s *Service) askWorker(ctx context.Context, action string, parameters map[string]string) (string, error) {
	m := mailbox.Message{Queue: mailbox.Info, Action: action, Parameters: parameters, Grant: new(s.policy.Grant())}
	if _, err := s.post(ctx, &m, ""); err != nil {
		return "", err
	}
	t, err := s.Status(ctx, m.ID, maxWait, 0)
	switch {
	case err != nil:
		return "", err
	case !t.Status.Ended():
		return "The worker has not answered yet; check_trigger_status gives its answer under " + t.ID, nil
	case t.Status != mailbox.Completed:
		return "", errors.New(t.Result)
	}
	return t.Result, nil
}
