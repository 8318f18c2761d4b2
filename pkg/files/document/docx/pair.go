package docx

import (
	"strings"
)

// unpaired stands for the partner of a text that is new.
const unpaired = -1

// pair returns, for each of some texts, the index of the line from start to end that it is an edit of. It keeps their
// order, and pairs those that have the most words in common.
func (r *reviser) pair(start, end int, texts []string) []int {
	const maxComparisons = 250_000
	partners := make([]int, len(texts))
	if (end-start)*len(texts) > maxComparisons {
		for i, text := range texts {
			if partners[i] = unpaired; start+i < end && r.likeness(start+i, text) > 0 {
				partners[i] = start + i
			}
		}
		return partners
	}
	// best[i][j] is the most likeness that the lines from start+i on, and the texts from j on, can have.
	best := make([][]float64, end-start+1)
	for i := end - start; i >= 0; i-- {
		best[i] = make([]float64, len(texts)+1)
		for j := len(texts) - 1; j >= 0 && start+i < end; j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+r.likeness(start+i, texts[j]))
		}
	}
	for i, j := 0, 0; j < len(texts); {
		switch {
		case start+i == end || best[i][j] == best[i][j+1]:
			partners[j] = unpaired
			j++
		case best[i][j] == best[i+1][j]:
			i++
		default:
			partners[j] = start + i
			i, j = i+1, j+1
		}
	}
	return partners
}

// likeness returns about the share of words that a line and a text have in common, or zero if the text is of another
// kind: a row and not a paragraph, or a paragraph with another kind of prefix.
func (r *reviser) likeness(index int, text string) float64 {
	const least = 0.01
	l, old := r.lines[index], r.texts[index]
	own, hasPrefix := r.ownText(l, text)
	if !hasPrefix || l.node == nil || (splitRow(old) == nil) != (splitRow(text) == nil) {
		return 0
	}
	if l.prefix.pattern == "" && r.hasKnownPrefix(text) && !r.hasKnownPrefix(old) {
		return 0
	}
	old, _ = r.ownText(l, old)
	oldWords, newWords := strings.Fields(old), strings.Fields(own)
	left := map[string]int{}
	for _, word := range oldWords {
		left[word]++
	}
	shared := 0
	for _, word := range newWords {
		if left[word]--; left[word] >= 0 {
			shared++
		}
	}
	return least + float64(shared)/float64(max(len(oldWords), len(newWords), 1))
}

// hasKnownPrefix reports whether a text starts as one of the document's headings or list items does.
func (r *reviser) hasKnownPrefix(text string) bool {
	for _, pattern := range r.prefixes {
		if pattern.MatchString(text) {
			return true
		}
	}
	return false
}
