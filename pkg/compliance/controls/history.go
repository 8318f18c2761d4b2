package controls

import (
	"slices"
	"time"
)

// A Moment is a run, and when it started.
type Moment struct {
	RunID string    `json:"runId"`
	Time  time.Time `json:"time"`
}

// A Failure is a stretch in which a control failed. Mended is zero while it goes on.
type Failure struct {
	Failed Moment `json:"failed"`
	Mended Moment `json:"mended,omitzero"`
}

// Continue gives the controls of the run at now the history that they had in the one at then, and adds what has
// changed. A control counts as mended only if all that could fail it was checked.
func (c Coverage) Continue(earlier Coverage, then, now Moment) {
	const maxFailures = 100
	for i := range c.Controls {
		control := &c.Controls[i]
		var history []Failure
		if j := slices.IndexFunc(earlier.Controls, func(old Control) bool { return old.ID == control.ID }); j >= 0 {
			history = slices.Clone(earlier.Controls[j].History)
			if history == nil && earlier.Controls[j].Findings > 0 { // The first release kept no history.
				history = []Failure{{Failed: then}}
			}
		}
		last := len(history) - 1
		wasFailing := last >= 0 && history[last].Mended.RunID == ""
		switch {
		case control.State == Failing && !wasFailing:
			history = append(history, Failure{Failed: now})
		case control.State != Failing && wasFailing && !control.isUnsettled:
			history[last].Mended = now
		}
		control.History = history[max(len(history)-maxFailures, 0):]
	}
}
