// Package reply shapes text for a tool's reply: how much fits, where it is cut, and how untrusted text is shown.
//
// A service takes a Budget from NewBudget, and fills each reply's list with Page or with Budget.Spend.
package reply

import (
	"encoding/json"
	"iter"
)

// MaxSize is the most text in one reply, in bytes, and so also in characters.
const MaxSize = 50_000

// A Budget is the room that is left in a reply, in bytes. Copy it for each reply.
type Budget int

// NewBudget returns the room for content in a reply of MaxSize bytes, of which noteRoom are kept for notes around it.
func NewBudget(noteRoom int) Budget { return Budget(MaxSize - noteRoom) }

// Spend takes size bytes from the budget if it has that many, and reports whether it did.
func (b *Budget) Spend(size int) bool {
	if size > int(*b) {
		return false
	}
	*b -= Budget(size)
	return true
}

// Page returns the first items whose JSON fits in the budget together, at most limit of them if that is above zero,
// and reports whether more follow. It returns the first item even if that alone is too large, so that paging advances.
func Page[T any](items iter.Seq[T], budget Budget, limit int) (page []T, more bool) {
	page = []T{}
	for item := range items {
		if limit > 0 && len(page) == limit {
			return page, true
		}
		if !budget.Spend(JSONSize(item)) {
			if len(page) > 0 {
				return page, true
			}
			budget = 0
		}
		page = append(page, item)
	}
	return page, false
}

// FitJSON returns a prefix of text whose JSON string takes at most size bytes. It need not be the longest such prefix.
func FitJSON(text string, size int) string {
	text = Prefix(text, size)
	for text != "" && JSONSize(text) > size {
		text = Prefix(text, len(text)*9/10)
	}
	return text
}

// JSONSize returns about how many bytes a value takes in a reply, and never fewer.
func JSONSize(value any) int {
	var size byteCounter
	encoder := json.NewEncoder(&size)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Replies hold only plain values.
	return int(size)
}

// A byteCounter counts what is written to it.
type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}
