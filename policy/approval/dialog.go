package approval

import (
	"context"
	"strings"
)

const dialogTitle = "Drawbridge"

// dialog shows nothing that a dialog would cut off.
func (s *Store) dialog(ctx context.Context, r Record) (Answer, error) {
	const mostBytes, mostLines = 1500, 25
	if text := r.Text(); len(text) <= mostBytes && strings.Count(text, "\n") <= mostLines {
		return showDialog(ctx, s.policy, text, r.OffersAlways()), nil
	}
	return Waiting, nil
}
