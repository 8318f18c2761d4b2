package clients

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestSyntaxErrorsNameTheLikelyMistake(t *testing.T) {
	for content, want := range map[string]string{
		`{"a": 1, "a": 2}`:     `column 10: the key "a" is there twice`,
		`{"a": {`:              "ends before its brackets are closed",
		`{"a": {}}, "b": 1}`:   "the outermost object ends here",
		"{\n\"é\": 1,\n}":      "line 2, column 7: a comma with nothing after it",
		"{// why\n}":           "a comment",
		`{"a": "C:\Users"}`:    "a lone backslash",
		`{“a”: 1}`:             "a curly or single quote",
		"{\u00A0}":             "a no-break space",
		`{} {}`:                "a second object",
		`"a": {}`:              "a key with no object around it",
		`{}}`:                  "a closing bracket too many",
		`{"a": ["b"}`:          "a list before it is not closed",
		`{"a": "b" "c": "d"}`:  "a comma is missing",
		`{"a": what, "b": {}}`: "something that does not belong there",
	} {
		_, err := parseJSON(content, PlaceAt(Desktop, ""))
		testkit.Fails(t, err, want)
	}
}

func TestInALenientFileACommentIsNotBlamed(t *testing.T) {
	_, err := parseJSON("{ // fine\n\"a\": 1 \"b\"}", PlaceAt(Cursor, ""))
	syntax, ok := errors.AsType[*SyntaxError](err)
	testkit.Equal(t, ok, true)
	testkit.Equal(t, syntax.Line, 2)
}

func TestAfterAnyEditsAConfigHoldsWhatWasLastSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	config := NewConfig(PlaceAt(Desktop, ""))
	want := map[string]Entry{}
	for range 200 {
		name := fmt.Sprint("server", random.IntN(4))
		if random.IntN(3) == 0 {
			config.RemoveEntry(name)
			delete(want, name)
		} else {
			entry := Entry{Command: fmt.Sprint(`C:\é`, random.IntN(3))}
			for range random.IntN(3) {
				entry.Args = append(entry.Args, fmt.Sprint(random.IntN(3)))
			}
			testkit.Check(t, config.SetEntry(name, entry))
			want[name] = entry
		}
		reread := NewConfig(config.Place)
		reread.original = config.Bytes()
		testkit.Check(t, reread.parse())
		got := map[string]Entry{}
		for _, name := range reread.Names() {
			entry, err := reread.Entry(name)
			testkit.Check(t, err)
			got[name] = entry
		}
		testkit.Equal(t, got, want)
	}
}
