package pdf

import (
	"cmp"
	"math"
	"slices"
)

// joinRows puts together the lines of a table that is drawn column by column, and those of a form whose answers are
// drawn after it. Columns of prose, which also lie side by side, stay one after the other.
func joinRows(lines []*line) (joined []*line) {
	const maxLines = 3000 // Each is compared with every other.
	if len(lines) > maxLines {
		return lines
	}
	for len(lines) > 0 {
		end := 1
		for end < len(lines) && lines[end].baseline < lines[end-1].baseline+lines[end].size {
			end++
		}
		joined, lines = withColumn(joined, lines[:end]), lines[end:]
	}
	return joined
}

// withColumn adds some lines that run down the page. If most lie beside earlier ones, and either side is like cells,
// they become part of those.
func withColumn(lines, column []*line) []*line {
	const leastShare = 0.6
	partners := make([]*line, len(column))
	var beside []*line
	for i, l := range column {
		if at := slices.IndexFunc(lines, l.liesBeside); at >= 0 {
			partners[i], beside = lines[at], append(beside, lines[at])
		}
	}
	isAligned := float64(len(beside)) >= leastShare*float64(len(column))
	if !isAligned || (!areCells(column) && (len(column) == 1 || !areCells(beside))) {
		return append(lines, column...)
	}
	at := slices.Index(lines, beside[0])
	for i, l := range column {
		if partners[i] == nil {
			lines = slices.Insert(lines, at, l)
			at++
			continue
		}
		partners[i].addPhrases(l.phrases...)
		at = slices.Index(lines, partners[i]) + 1
	}
	return lines
}

// liesBeside reports whether two lines have one baseline, and neither is drawn over the other.
func (l *line) liesBeside(other *line) bool {
	const tolerance = 0.3
	return l.angle == other.angle && math.Abs(l.baseline-other.baseline) < tolerance*min(l.size, other.size) &&
		!slices.ContainsFunc(l.phrases, func(p phrase) bool { return slices.ContainsFunc(other.phrases, p.overlaps) })
}

// addPhrases adds phrases to a line, and puts all of them in order from the left.
func (l *line) addPhrases(phrases ...phrase) {
	l.phrases = append(l.phrases, phrases...)
	slices.SortStableFunc(l.phrases, func(a, b phrase) int { return cmp.Compare(a.left, b.left) })
}

// areCells reports whether most of the phrases in some lines are too short to be lines of prose.
func areCells(lines []*line) bool {
	const maxWidth = 11 // In multiples of a font's size, which is about 22 letters.
	balance := 0
	for _, l := range lines {
		for _, p := range l.phrases {
			if balance++; p.right-p.left > maxWidth*l.size {
				balance -= 3
			}
		}
	}
	return balance > 0
}
