package fulltext

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// Indexes store these terms, so a change to this table needs a migration.
func TestTerms(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"no words", " ... ", ""},
		{"stems", "Running dogs", "run dog"},
		{"irregular forms", "went children colour", "go child color"},
		{"accents", "Café Łódź Straße", "cafe lodz strass"},
		{"camel case", "getUser", "getus get user"},
		{"digits", "utf8", "utf8 utf 8"},
		{"a hash has no parts", "a1b2c3d4", "a1b2c3d4"},
		{"names with signs", "C++ and C#, 1+ 2", "c++ and c# 1 2"},
		{"no spaces", "東京都", "東京 京都 東 京 都"},
		{"pictures", "ok🙂🙂", "ok 🙂 🙂"},
		{"a long word", strings.Repeat("x", 100), strings.Repeat("x", maxTermBytes)},
	} {
		t.Run(c.name, func(t *testing.T) { testkit.Equal(t, strings.Join(Terms(c.text), " "), c.want) })
	}
}

func TestQuestion(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"common words are left out", "Where is the dog?", "dog"},
		{"unless there are no others", "who is it", "who is it"},
		{"each term comes once", "dogs dog", "dog"},
		{"a name is no common word", "ask Will in IT", "ask will it"},
		{"a first word is no name", "Will Ann go", "ann go"},
		{"capitals throughout make no name", "IS IT RED", "red"},
		{"no spaces", "東京都", "東京 京都"},
	} {
		t.Run(c.name, func(t *testing.T) { testkit.Equal(t, strings.Join(Question(c.text), " "), c.want) })
	}
}

func TestAnyTextHasTheTermsOfItsOwnQuestion(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("abeinsAIT19 +#=.é\u0301ß東ーก🙂\n")
	for range 2000 {
		text := make([]rune, random.IntN(20))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		terms := Terms(string(text))
		for _, term := range terms {
			// The index joins terms with spaces, and starts a group's term with "=".
			if term == "" || strings.ContainsAny(term, " \n=") || !utf8.ValidString(term) {
				t.Fatalf("%q has the term %q, which cannot be stored", string(text), term)
			}
		}
		for _, term := range Question(string(text)) {
			if !slices.Contains(terms, term) {
				t.Fatalf("%q asks for %q, and has only %q", string(text), term, terms)
			}
		}
	}
}
