package textfile

import (
	"errors"
	"iter"
	"math"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestPositionsCountUTF16Units(t *testing.T) {
	lines := LinesOf("a😀b\n\nlast")
	byOffset := map[int]Position{0: {}, 5: {Character: 3}, 7: {Line: 1}, 12: {Line: 2, Character: 4}}
	for offset, position := range byOffset {
		testkit.Equal(t, lines.Position(offset), position)
		testkit.Equal(t, lines.Offset(position), offset)
	}
	testkit.Equal(t, lines.Offset(Position{Character: 99}), 6)
	testkit.Equal(t, []string{lines.Line(0), lines.Line(2), lines.Line(3)}, []string{"a😀b", "last", ""})
}

func TestReplacedSpansTakeTheEndingOfTheirLine(t *testing.T) {
	findB := func(shown string) iter.Seq[Span] {
		at := strings.Index(shown, "b")
		return func(yield func(Span) bool) { yield(Span{Start: at, End: at + 1, New: "x\ny"}) }
	}
	result, spans, err := ReplaceSpans("a\r\nb\r\nc\n", false, math.MaxInt, findB)
	testkit.Check(t, err)
	testkit.Equal(t, result, "a\r\nx\r\ny\r\nc\n")
	testkit.Equal(t, spans, 1)
	_, _, err = ReplaceSpans("b", true, 2, findB)
	testkit.Equal(t, err, ErrTooLong)
}

func TestJSONLinesNamesTheLineOfABadRecord(t *testing.T) {
	type record struct{ N int }
	onlyPositive := func(r record) error {
		if r.N < 1 {
			return errors.New("too small")
		}
		return nil
	}
	testkit.Check(t, JSONLines("{\"N\":1}\n\n{\n\"N\":2}\n", onlyPositive))
	for content, want := range map[string]string{
		"{\"N\":1}\n\n{\"N\":0}\n\n": "line 3: too small",
		"{\n\"N\":1}\n{\"M\":1}\n{}": "line 3: ",
		"{":                          "line 1: ",
	} {
		testkit.Fails(t, JSONLines(content, onlyPositive), want)
	}
}
