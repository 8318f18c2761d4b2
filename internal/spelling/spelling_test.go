package spelling

import (
	"math/rand/v2"
	"testing"

	"github.com/agnivade/levenshtein"
)

func TestNearest(t *testing.T) {
	candidates := []string{"path", "readOnly", "deniedPaths", "timeout"}
	for typed, want := range map[string]string{
		"READ_ONLY": "readOnly", "read-only": "readOnly", "file_path": "path", "timout": "timeout",
	} {
		if got := Nearest(typed, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
	if got := Nearest("path", nil); got != "" {
		t.Errorf("Nearest with no candidates = %q, want none", got)
	}
}

func TestClose(t *testing.T) {
	for _, c := range []struct {
		name, other string
		want        bool
	}{
		{"README.md", "readme.md", true},
		{"confg.yaml", "config.yaml", true},
		{"main.js", "main.tsx", true},
		{"a.go", "b.go", false},
		{".env", ".git", false},
		{"a", "", false},
	} {
		if got := Close(c.name, c.other); got != c.want {
			t.Errorf("Close(%q, %q) = %v, want %v", c.name, c.other, got, c.want)
		}
	}
}

func TestWithinCountsSlips(t *testing.T) {
	for typed, slips := range map[string]int{"form": 0, "from": 1, "for": 1, "forms": 1, "farm": 1, "ofmr": 2, "": 4} {
		if !Within(typed, "form", slips) {
			t.Errorf("%q is not within %d slips of form", typed, slips)
		}
		if slips > 0 && Within(typed, "form", slips-1) {
			t.Errorf("%q is within %d slips of form, want %d", typed, slips-1, slips)
		}
	}
}

// A swap is one slip and two edits, so the number of slips lies between half the edit distance and all of it.
func TestWithinAgreesWithTheEditDistance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (text string) {
		for range random.IntN(6) {
			text += string(rune('a' + random.IntN(3)))
		}
		return text
	}
	for range 500 {
		a, b := word(), word()
		distance := levenshtein.ComputeDistance(a, b)
		if !Within(a, b, distance) {
			t.Errorf("%q and %q are not within their distance of %d", a, b, distance)
		}
		if distance > 0 && Within(a, b, (distance-1)/2) {
			t.Errorf("%q and %q are within less than half their distance of %d", a, b, distance)
		}
	}
}
