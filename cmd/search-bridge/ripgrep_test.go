package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// A twin is a tree for the bridge and one for ripgrep, which has LF wherever the first has CRLF.
type twin struct {
	*bridgetest.Bridge
	*rand.Rand
	files []string
}

var words = strings.Fields(
	`alpha Beta GAMMA delta_9 task Task TASKS Kelvin ſecret secret straße STRASSE café CAFÉ naïve привет ПРИВЕТ 語語 🙂 ٣
	foo( bar) [x] {y} a.b a-b a+b 42 2026 0x1F handleError errorHandler func return if x _ # $var`,
)

func (tw *twin) of(choices ...string) string { return choices[tw.IntN(len(choices))] }

func (tw *twin) text() string {
	var text strings.Builder
	lines := tw.IntN(12)
	if tw.IntN(60) == 0 {
		lines = 30_000 // several chunks, most of which match nothing
	}
	for range lines {
		if lines > 100 && tw.IntN(3000) > 0 {
			text.WriteString("~~~~~~~~~~~~~~~~~~~~\n")
			continue
		}
		for range tw.IntN(6) {
			text.WriteString(tw.of(words...) + tw.of(" ", " ", "", "\t", "\u00A0", ", "))
		}
		text.WriteString("\n")
	}
	return text.String() + tw.of("", "", "alpha")
}

func (tw *twin) write(name, ours, theirs string) {
	tw.Write(name, ours)
	tw.Write(tw.Outside+"/"+name, theirs)
}

func (tw *twin) folder() string {
	return path.Join(tw.of("", "", "src", "src", "src.d", "build", ".github"), tw.of("", "", "deep", "gen", "Deep Er"))
}

func (tw *twin) addFile() {
	name, text := path.Join(
		tw.folder(),
		fmt.Sprint(tw.of("a", "b", "keep", ".hidden"), tw.IntN(9), tw.of(".go", ".js", ".log", ".txt")),
	), tw.text()
	switch tw.IntN(14) {
	case 0:
		tw.write(name, strings.ReplaceAll(text, "\n", "\r\n"), text)
		text = ""
	case 1:
		text, _ = unicode.UTF16(unicode.Endianness(tw.IntN(2) == 0), unicode.UseBOM).NewEncoder().String(text + " ")
	case 2:
		text = "\uFEFF" + text
	case 3:
		text = "\x00" + text
	}
	tw.files = append(tw.files, name)
	if text != "" {
		tw.write(name, text, text)
	}
}

func (tw *twin) addIgnoreFile() {
	rules := ""
	for range 1 + tw.IntN(3) {
		rules += tw.of(
			"*.log",
			"!keep*",
			"gen/",
			"/build",
			"a[0-4].*",
			"deep/b*",
			"**/gen/*.js",
			"!*.go",
			"Deep Er",
			"# note",
			"!gen/",
		) + "\n"
	}
	tw.write(path.Join(tw.folder(), tw.of(".gitignore", ".gitignore", ".gitignore", ".ignore")), rules, rules)
}

func (tw *twin) change() {
	name := tw.of(tw.files...)
	both := func(do func(top string)) {
		do(tw.Dir + "/")
		do(tw.Outside + "/")
	}
	switch to, word := tw.of(tw.files...), tw.of("gamma", "42 42", "xxxxx"); tw.IntN(6) {
	case 0:
		tw.addIgnoreFile()
	case 1:
		both(func(top string) { os.Remove(top + name) })
	case 2:
		both(func(top string) { _ = os.Rename(top+name, top+to) })
	case 3: // in place, with the size and the time as they were
		both(func(top string) {
			if info, err := os.Stat(top + name); err == nil {
				tw.Write(top+name, strings.ReplaceAll(tw.Read(top+name), "alpha", word))
				testkit.Check(tw.T, os.Chtimes(top+name, info.ModTime(), info.ModTime()))
			}
		})
	default:
		tw.addFile()
	}
}

func (tw *twin) atom(depth int) string {
	switch n := tw.IntN(10); {
	case n < 5:
		word := []rune(tw.of(words...))
		return strings.NewReplacer(
			"(",
			`\(`,
			")",
			`\)`,
			"[",
			`\[`,
			"]",
			`\]`,
			"{",
			`\{`,
			"}",
			`\}`,
			"+",
			`\+`,
			"$",
			`\$`,
		).Replace(
			string(word[tw.IntN(len(word))/2:]),
		)
	case n < 8 || depth > 1:
		return tw.of(
			`\w`,
			`\d`,
			`\s`,
			`\W`,
			`\S`,
			`.`,
			`[a-f]`,
			`[^a-z ]`,
			`[\w.]`,
			`[^\W\d]`,
			`\p{Cyrillic}`,
			`[Tt]`,
			`[[:upper:]]`,
		) + tw.of(
			"",
			"+",
			"+",
			"*",
			"{2}",
			"{1, 3}",
			"+?",
		)
	}
	return "(" + tw.of(
		"",
		"?:",
		"?i:",
	) + tw.expression(
		depth+1,
	) + "|" + tw.expression(
		depth+1,
	) + ")" + tw.of(
		"",
		"",
		"?",
		"+",
	)
}

func (tw *twin) expression(depth int) string {
	expression := tw.of("", "", "", "", "^", `\b`, `\B`, `\<`, `\>`)
	for range 1 + tw.IntN(2) {
		expression += tw.atom(depth)
	}
	return expression + tw.of("", "", "", "", "$", `\b`, `\b{end}`, `\b{start}`)
}

func (tw *twin) search() (args, []string) {
	call, flags := args{
		"pattern": tw.expression(0),
		"limit":   100_000,
	}, []string{
		"--no-config",
		"--hidden",
		"--no-require-git",
		"--sort=path",
		"--line-number",
	}
	set := func(one int, name string, value any, flag ...string) bool {
		chosen := tw.IntN(one) == 0
		if chosen {
			call[name], flags = value, append(flags, flag...)
		}
		return chosen
	}
	set(3, "ignoreCase", true, "-i")
	set(8, "includeIgnored", true, "--no-ignore")
	glob := tw.of("*.go", "*.{js,log}", "!*.txt", "src/**/*.go", "!deep", "a?.*")
	set(4, "glob", glob, "--glob", glob)
	switch {
	case set(8, "literal", true, "-F"):
		call["pattern"] = tw.of(words...)
	case set(8, "multiline", true, "-U"):
		call["pattern"] = tw.of(words[:5]...) + tw.of(`.*\n.*`, `\s+`, `(?s:.{0,20}?)`) + tw.of(words[:5]...)
		return call, flags
	}
	_ = set(8, "output", "files", "-l") || set(8, "output", "count", "-c") || set(3, "context", 2, "-C2")
	return call, flags
}

func TestSearchesAgreeWithRipgrep(t *testing.T) {
	ripgrep := testkit.Program(t, "rg", "ripgrep")
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tw := &twin{Bridge: start(t, nil), Rand: rand.New(rand.NewPCG(seed, 4))}
			for range 70 {
				tw.addFile()
			}
			for range 3 {
				tw.addIgnoreFile()
			}
			matched := 0
			for round := range 120 {
				if round%20 == 0 {
					time.Sleep(60 * time.Millisecond) // so that the files are old enough to be indexed
				} else if round%20 > 5 {
					tw.change()
				}
				call, flags := tw.search()
				reply := tw.OK("grep_search", call)
				cmd := exec.Command(ripgrep, append(flags, "-e", fmt.Sprint(call["pattern"]))...)
				cmd.Dir, cmd.Env = tw.Outside, tw.Env()
				output, _ := cmd.Output()
				got, want := results(reply), strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
				if strings.Contains(reply, "continue with") {
					want = want[:min(len(got), len(want))]
				}
				if !slices.Equal(got, want) {
					at := 0
					for at < min(len(got), len(want)) && got[at] == want[at] {
						at++
					}
					t.Fatalf(
						"round %d, %q, from line %d:\n got %.300q\nwant %.300q",
						round,
						call,
						at,
						got[at:min(at+3, len(got))],
						want[at:min(at+3, len(want))],
					)
				}
				matched += min(len(got), 1)
			}
			testkit.Equal(t, matched > 40, true)
		})
	}
}
