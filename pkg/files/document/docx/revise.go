package docx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A reviser makes one change to a document.
type reviser struct {
	rewrite *office.Rewrite
	// lines are the document's lines that are not blank, and texts are how they read.
	lines []line
	texts []string
	// prefixes has the compiled pattern of each kind of prefix in the document.
	prefixes map[string]*regexp.Regexp
	// runs has the changes within runs of text, which are made last.
	runs map[*xmltree.Node]*runChange
	// removed has the paragraphs and rows that go.
	removed map[*xmltree.Node]bool
	tracker
}

// Revise writes a copy of a document whose text, as WriteText gives it, is the one that is wanted. It returns remarks.
// The changes are tracked if track is set, or if the document is set to track them.
func Revise(w io.Writer, main *office.Part, wanted string, track bool) (remarks string, err error) {
	settings := main.First("settings").Root()
	protection := settings.Child("documentProtection")
	isProtected := protection.Flag("enforcement") && protection.Attr("edit") != "none"
	if isProtected && protection.Attr("edit") != "trackedChanges" {
		return "", errors.New("is protected against editing; the person has to lift that in Word")
	}
	if !track && (isProtected || settings.Child("trackRevisions").IsOn()) {
		track, remarks = true, "\n[the document tracks changes, so these are tracked too]"
	}
	r, err := newReviser(main, track)
	if err != nil {
		return "", err
	}
	newTexts := slices.DeleteFunc(strings.Split(strings.ReplaceAll(wanted, "\r\n", "\n"), "\n"),
		func(text string) bool { return strings.TrimSpace(text) == "" })
	for _, diff := range lcs.DiffLines(r.texts, newTexts) {
		if err := r.reviseLines(diff.Start, diff.End, newTexts[diff.ReplStart:diff.ReplEnd]); err != nil {
			return "", fmt.Errorf("cannot be changed so: %w", err)
		}
	}
	r.rewriteRuns()
	if r.rewrite.IsEmpty() {
		return "", errors.New("would read as it does now, since Word makes the numbers and a blank line is not shown")
	}
	return remarks, r.rewrite.Save(w)
}

func newReviser(main *office.Part, track bool) (r *reviser, err error) {
	r = &reviser{
		prefixes: map[string]*regexp.Regexp{},
		runs:     map[*xmltree.Node]*runChange{},
		removed:  map[*xmltree.Node]bool{},
		tracker:  tracker{isOn: track, date: time.Now().UTC().Format(time.RFC3339)},
	}
	parts := map[*office.Part]bool{}
	for l := range newReader(main).lines {
		text := l.String()
		if text == "" {
			continue
		}
		r.lines, r.texts = append(r.lines, l), append(r.texts, text)
		if pattern := l.prefix.pattern; pattern != "" && r.prefixes[pattern] == nil {
			r.prefixes[pattern], err = regexp.Compile("^" + pattern)
			if err != nil {
				return nil, office.Damaged(err)
			}
		}
		parts[l.part] = true
	}
	for part := range parts {
		r.avoidIDsIn(part.Root())
	}
	r.rewrite, err = main.Archive.Rewrite()
	return r, cmp.Or(main.Archive.Err(), err)
}

// reviseLines turns the lines from start to end into some texts.
func (r *reviser) reviseLines(start, end int, texts []string) error {
	next := start
	for i, partner := range r.pair(start, end, texts) {
		var err error
		for ; next < partner && err == nil; next++ {
			err = r.remove(next)
		}
		if err != nil {
			return err
		}
		if partner == unpaired {
			err = r.insert(next, texts[i])
		} else {
			err, next = r.change(partner, texts[i]), partner+1
		}
		if err != nil {
			return fmt.Errorf("in %.60q, %w", texts[i], err)
		}
	}
	for ; next < end; next++ {
		if err := r.remove(next); err != nil {
			return err
		}
	}
	return nil
}

// ownText returns a text without the prefix of a line, and whether it has one of that kind.
func (r *reviser) ownText(l line, text string) (own string, hasPrefix bool) {
	if l.prefix.pattern == "" {
		return text, true
	}
	found := r.prefixes[l.prefix.pattern].FindString(text)
	return text[len(found):], found != ""
}

// change gives the line at an index another text, which pair has found to be of its kind.
func (r *reviser) change(index int, text string) error {
	l := r.lines[index]
	if !l.isRow() {
		own, _ := r.ownText(l, text)
		return r.changePieces(l.part, l.cells[0], own)
	}
	cells := splitRow(text)
	if len(cells) != len(l.cells) {
		return fmt.Errorf("the row has to keep its %d cells", len(l.cells))
	}
	for i, cell := range cells {
		if cell == strings.TrimSpace(markup.Clean(markup.Join(l.cells[i]))) {
			continue
		}
		if err := r.changePieces(l.part, l.cells[i], cell); err != nil {
			return err
		}
	}
	return nil
}

// splitRow returns the cells of a row of a Markdown table, or nil for another text.
func splitRow(text string) (cells []string) {
	const escapedBar = "\x00"
	text = strings.ReplaceAll(strings.TrimSpace(text), `\|`, escapedBar)
	if len(text) < 2 || text[0] != '|' || text[len(text)-1] != '|' {
		return nil
	}
	for cell := range strings.SplitSeq(text[1:len(text)-1], "|") {
		cells = append(cells, strings.TrimSpace(strings.ReplaceAll(cell, escapedBar, "|")))
	}
	return cells
}
