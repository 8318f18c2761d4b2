package termtext

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestPlain(t *testing.T) {
	for printed, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m":    "red",
		"\x1b]0;title\x07text":    "text",
		"first\x00second":         "first␀second",
		"h\x00i\x00\n\x00plain\n": "hi\nplain\n",
		"10%\r100%\r\n":           "10%\r100%\r\n",
	} {
		testkit.Equal(t, Plain([]byte(printed), false), want)
	}
	testkit.Equal(t, Plain([]byte("10%\r100%\r\n"), true), "100%\n")
	testkit.Equal(t, Plain([]byte("a\x1b[Cb\x1b[3Cc\x1b[2;1Hd"), true), "a b   c\nd")
}

func TestAnyBytesBecomeText(t *testing.T) {
	const alphabet = "a\x00\n\r\x1b[m\xc3\xa9\xff\xfe"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		printed := make([]byte, random.IntN(20))
		for i := range printed {
			printed[i] = alphabet[random.IntN(len(alphabet))]
		}
		if shown := Plain(printed, true); !utf8.ValidString(shown) || strings.ContainsAny(shown, "\x00\x1b") {
			t.Fatalf("%q is shown as %q", printed, shown)
		}
	}
}
