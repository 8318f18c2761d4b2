package regex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestWhereRipgrepDiffersFromGo(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`\w+`, "été-x", "été|x"},
		{`\W`, "é-x", "-"},
		{`\d\D`, "٣x", "٣x"},
		{`\S+\s`, "a\u00A0b", "a\u00A0"},
		{`[\d-z]+`, "1-za", "1-z"},
		{`\bt`, "été t", "t"},
		{`\<.`, "ab cd", "a|c"},
		{`.\>`, "ab cd", "b|d"},
		{`\b{start}.|.\b{end}`, "abc", "a|c"},
		{`[\<\>]`, "<a>", "<|>"},
		{`\u00E9\u{E9}`, "éé", "éé"},
		{`a{1, 2}`, "aaa", "aa|a"},
		{`[[:digit:]]+`, "a12", "12"},
	} {
		t.Run(c.pattern, func(t *testing.T) {
			p, err := Compile(Options{Text: c.pattern})
			testkit.Check(t, err)
			var got []string
			for match := range p.All(t.Context(), []byte(c.text)) {
				got = append(got, c.text[match[0]:match[1]])
			}
			testkit.Equal(t, strings.Join(got, "|"), c.want)
		})
	}
}

func TestCompileSaysWhatIsWrong(t *testing.T) {
	for pattern, want := range map[string]string{
		``:               "empty",
		`a(?=b)`:         "look-ahead",
		`(a)\1`:          "back-references",
		`a\nb`:           "set multiline",
		`[a&&b]`:         "nested classes",
		`\b{start-half}`: "half boundaries",
		`f(x`:            "set literal",
	} {
		_, err := Compile(Options{Text: pattern})
		testkit.Fails(t, err, want)
	}
}

// sourceLike returns a megabyte of lines that resemble source code. One in a thousand has a rare word and a number.
func sourceLike() []byte {
	words := strings.Fields("func return if err != nil { } := range for string int value name path result ctx ( ) .")
	random := rand.New(rand.NewPCG(1, 2))
	var text bytes.Buffer
	for line := 0; text.Len() < 1<<20; line++ {
		for range 3 + random.IntN(10) {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		if line%1000 == 0 {
			fmt.Fprintf(&text, "ReadTimeout %d-%d", 100+random.IntN(900), 1000+random.IntN(9000))
		}
		text.WriteByte('\n')
	}
	return text.Bytes()
}

// BenchmarkLines counts the matching lines of a text with a Matcher, and with package regexp. That gets the whole text
// at once, so that it too can skip ahead to a literal.
func BenchmarkLines(b *testing.B) {
	data := sourceLike()
	want := bytes.Count(data, []byte("ReadTimeout"))
	for _, c := range []struct{ name, pattern string }{
		{"literal", `ReadTimeout`},
		{"anyCase", `(?i)readtimeout`},
		{"alternatives", `Deadline|Timeout|Cancel`},
		{"suffix", `\w+Timeout\b`},
		{"noLiteral", `\d{3}\W\d{4}`},
	} {
		b.Run(c.name+"/matcher", func(b *testing.B) {
			p, err := Compile(Options{Text: c.pattern})
			testkit.Check(b, err)
			m := p.Matcher(b.Context())
			defer m.Release()
			b.SetBytes(int64(len(data)))
			count := 0
			for b.Loop() {
				count = 0
				for range m.Lines(data) {
					count++
				}
			}
			testkit.Equal(b, count, want)
		})
		b.Run(c.name+"/regexp", func(b *testing.B) {
			reference := regexp.MustCompile(c.pattern)
			b.SetBytes(int64(len(data)))
			count := 0
			for b.Loop() {
				count = len(reference.FindAllIndex(data, -1))
			}
			testkit.Equal(b, count, want)
		})
	}
}
