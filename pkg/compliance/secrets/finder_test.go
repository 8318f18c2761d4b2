package secrets

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

type writer struct{ *rand.Rand }

func (w writer) of(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) from(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[w.IntN(len(alphabet))]
	}
	return string(text)
}

// secret is one, or nearly one.
func (w writer) secret() string {
	mixed := w.of(letters+digits, letters+digits, letters, letters+"=", letters+"+/", letters+digits+"_.-")
	switch w.IntN(9) {
	case 0:
		return "s." + w.from(mixed, 24)
	case 1:
		return "hvs." + w.from(mixed, 95)
	case 2:
		return "ey" + w.from(mixed, 17) + ".ey" + w.from(mixed, 17) + "." + w.from(mixed, 12*w.IntN(2))
	case 3:
		return "SK" + w.from(digits+"abcdefABCDEF", 32)
	case 4:
		return "ghp_" + w.from(letters+digits, 36)
	}
	name := w.of("key", "API", "my_token", "Passwd", "CREDS", "credential",
		"access", "auth", "secret", "adafruit", "name")
	name += w.from("_ x", w.IntN(21)) + w.from("\n \"", w.IntN(4))
	operator := w.of("=", ":::=", "=>", ",") + w.from("\n '", w.IntN(6))
	return name + operator + w.from(mixed, 12+w.IntN(24))
}

func (w writer) encoded(text string) string {
	switch w.IntN(10) {
	case 0:
		return base64.StdEncoding.EncodeToString([]byte(text))
	case 1:
		return base64.RawURLEncoding.EncodeToString([]byte(w.encoded(text)))
	case 2:
		return hex.EncodeToString([]byte(text))
	case 3:
		return fmt.Sprintf(w.of("%%%02X", `\u%04x`, `\\U%04X`, "U+%04X "), text[0]) + text[1:]
	}
	return text
}

func TestItFindsWhatGitleaksFinds(t *testing.T) {
	plain, err := detect.NewDetectorDefaultConfig()
	testkit.Check(t, err)
	plain.MaxDecodeDepth = decodeDepth
	w := writer{rand.New(rand.NewPCG(1, 2))}
	f := newFinder(defaultRules(), nil)
	found := 0
	for range 3000 {
		before := w.of("", "package main\n\n", "İstanbul ", "x.y=", strings.Repeat("long ", 30+w.IntN(40)),
			"%02x and my_key_1 is "+strings.Repeat("far ", w.IntN(50)))
		text := before + w.encoded(
			w.secret(),
		) + w.of(
			"\n",
			"\"\n",
			";\nend\n",
			" # note\n",
			strings.Repeat(" long", 60),
		)
		var want, got []string
		for _, leak := range plain.Detect(fragment{Raw: text, FilePath: "a.txt", StartLine: 1}) {
			want = append(want, fmt.Sprint(leak.RuleID, leak.StartLine))
		}
		for _, leak := range f.search(wire.Piece{Path: "a.txt", Text: []byte(text), FirstLine: 1}).Leaks {
			got = append(got, fmt.Sprint(leak.Rule, leak.Line))
		}
		slices.Sort(want)
		slices.Sort(got)
		found += len(want)
		if !slices.Equal(slices.Compact(got), slices.Compact(want)) {
			t.Fatalf("in %q it found %v, and gitleaks %v", text, got, want)
		}
	}
	if found < 1000 {
		t.Fatalf("only %d texts held a secret", found)
	}
}

// The sieve knows these patterns. When gitleaks changes one, see that it still holds.
func TestTheCommonRulesAreAsTheSieveKnowsThem(t *testing.T) {
	rules, patterns := defaultRules(), ""
	for _, id := range commonRules {
		patterns += rules.byID[id].regex
	}
	testkit.Equal(t, fmt.Sprintf("%.6x", sha256.Sum256([]byte(patterns))), "3fb506cd6be5")
}

func TestEachSecretOnOneHugeLineIsFoundOnce(t *testing.T) {
	w, text := writer{rand.New(rand.NewPCG(3, 4))}, ""
	for range 400 {
		text += "ghp_" + w.from(letters+digits, 36) + strings.Repeat(" ", 900+w.IntN(200))
	}
	verdict := newFinder(defaultRules(), nil).search(wire.Piece{Path: "a.js", Text: []byte(text), FirstLine: 1})
	testkit.Equal(t, len(verdict.Leaks), 400)
}
