package approval

import (
	"context"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

const dialogTitle = "Drawbridge"

// dialog asks in a dialog. It shows none, and returns Waiting, for a text that a dialog would cut off.
func (s *Store) dialog(ctx context.Context, r Record) Answer {
	const maxBytes, maxLines = 1500, 25
	if text := r.Text(); len(text) <= maxBytes && strings.Count(text, "\n") <= maxLines && policy.MayUseDesktop() {
		return showDialog(ctx, s.policy, text, r.OffersAlways())
	}
	return Waiting
}
