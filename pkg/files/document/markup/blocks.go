package markup

import "strings"

const (
	// Break stands for a line break inside a paragraph, and between the paragraphs of a table's cell.
	Break = "<br>"
	// MergedLeft fills the cells to the right that a merged cell covers, so that later cells stay in their columns.
	MergedLeft = "←"
	// MergedUp fills those below it.
	MergedUp = "↑"
	// MaxSpan is the most columns or rows that one cell of a table may cover.
	MaxSpan = 256
	// maxLevel is the deepest level of a heading or a list that is told apart.
	maxLevel = 9
)

// Row returns a row of a Markdown table.
func Row(cells []string) string {
	var row strings.Builder
	for _, cell := range cells {
		row.WriteString("| ")
		row.WriteString(strings.ReplaceAll(cell, "|", `\|`))
		row.WriteByte(' ')
	}
	return row.String() + "|"
}

// Rule returns the line under the first row of a table.
func Rule(columns int) string { return strings.Repeat("|---", columns) + "|" }

// Table returns the lines of a Markdown table.
func Table(rows [][]string) (lines []string) {
	for i, cells := range rows {
		lines = append(lines, Row(cells))
		if i == 0 && len(rows) > 1 {
			lines = append(lines, Rule(len(cells)))
		}
	}
	return lines
}

// InOneLine joins the lines of a cell, a note or a comment.
func InOneLine(lines []string) string {
	var kept []string
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, Rule(1)) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, Break)
}

// Heading returns what starts a heading of a level that counts from 1, or "" for another level.
func Heading(level int) string {
	if level < 1 || level > maxLevel {
		return ""
	}
	return strings.Repeat("#", level) + " "
}

// Indent returns what starts a list item of a level that counts from 0.
func Indent(level int) string { return strings.Repeat("  ", min(max(level, 0), maxLevel-1)) }

// Box returns a box that is ticked or not.
func Box(isTicked bool) string {
	if isTicked {
		return "[x]"
	}
	return "[ ]"
}

// Named stands for something that has no text of its own, as in "[picture: A map]".
func Named(kind, description string) string {
	if description = strings.TrimSpace(description); description == "" {
		return "[" + kind + "]"
	}
	return "[" + kind + ": " + description + "]"
}

// Comment returns a comment with its author, who may be unknown.
func Comment(author, text string) string {
	if author = strings.TrimSpace(author); author == "" {
		return Named("comment", text)
	}
	return Named("comment by "+author, text)
}

// Link returns pieces as a Markdown link, unless they spell its address already or it has none.
func Link(pieces []Piece, address string) []Piece {
	text := strings.TrimSpace(Join(pieces))
	if address == "" || text == "" || bareAddress(text) == bareAddress(address) {
		return pieces
	}
	linked := append([]Piece{{Text: "[", Style: pieces[0].Style}}, pieces...)
	return append(linked, Piece{Text: "](" + address + ")", Style: pieces[len(pieces)-1].Style})
}

// bareAddress returns an address as people write it in a text.
func bareAddress(address string) string {
	for _, scheme := range []string{"https://", "http://", "mailto:"} {
		address = strings.TrimPrefix(address, scheme)
	}
	return strings.TrimSuffix(address, "/")
}
