package console

import (
	"context"
	"errors"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/console/timeline"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// requests returns what waits for the person and what they have answered, oldest first.
func (c *console) requests(context.Context, nothing) ([]approval.Record, error) {
	records, err := c.approvals.List()
	for i := range records {
		records[i].Request = records[i].Shown()
	}
	return records, err
}

// An answer is to the request with a hash, and so to exactly what the person was shown.
type answer struct {
	Hash string `json:"hash"`
	// Answer is once, always, denied or revoked.
	Answer approval.Answer `json:"answer"`
}

func (c *console) answer(ctx context.Context, a answer) (nothing, error) {
	records, err := c.approvals.List()
	if err != nil {
		return nothing{}, err
	}
	i := slices.IndexFunc(records, func(r approval.Record) bool { return r.Hash == a.Hash })
	switch {
	case i < 0:
		return nothing{}, errors.New("that request no longer waits; it has been answered, withdrawn or has lapsed")
	case a.Answer == "revoked":
		return nothing{}, c.approvals.Revoke(records[i], timeline.Console)
	case !slices.Contains([]approval.Answer{approval.Once, approval.Always, approval.Denied}, a.Answer):
		return nothing{}, errors.New("there is no such answer")
	}
	return nothing{}, c.approvals.Answer(ctx, records[i], a.Answer, timeline.Console)
}
