package policy

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// checkParser checks the value that each valid input gives, and a part of the error that each invalid one gives.
func checkParser[T any](t *testing.T, parse func(any) (T, error), valid map[any]T, invalid map[any]string) {
	t.Helper()
	for written, want := range valid {
		t.Run(fmt.Sprint(written), func(t *testing.T) {
			got, err := parse(written)
			testkit.Check(t, err)
			testkit.Equal(t, got, want)
		})
	}
	for written, message := range invalid {
		t.Run(fmt.Sprint(written), func(t *testing.T) {
			_, err := parse(written)
			testkit.Fails(t, err, message)
		})
	}
}

func TestParseText(t *testing.T) {
	checkParser(t, ParseText, map[any]string{` "a b" `: "a b", `'a'`: "a", `"a" "b"`: `"a" "b"`, 7: "7"}, nil)
}

func TestParseSwitch(t *testing.T) {
	checkParser(t, ParseSwitch,
		map[any]bool{true: true, "YES": true, " on ": true, 1: true, `"false"`: false, "Off": false, 0: false},
		map[any]string{"": "neither true nor false", "maybe": "neither true nor false"})
}

func TestOneOf(t *testing.T) {
	checkParser(t, OneOf("a", "b"), map[any]string{"B": "b"}, map[any]string{"c": `"c" is not one of a, b`})
}

func TestParseSize(t *testing.T) {
	checkParser(t, ParseSize,
		map[any]int64{1024: 1024, "64MB": 64 << 20, "1.5 gb": 3 << 29, "2KiB": 2048},
		map[any]string{0: "not a size", -1: "not a size", "big": "not a size"})
}

func TestParseMemory(t *testing.T) {
	checkParser(t, parseMemory, map[any]int64{"AUTO": 0, "16MB": 16 << 20}, map[any]string{4096: "give a unit"})
}

func TestParseUndoDays(t *testing.T) {
	checkParser(t, parseUndoDays, map[any]int{7: 7, "999999": 36500}, map[any]string{6: "7 or more", "a": "7 or more"})
}

func TestParseDuration(t *testing.T) {
	checkParser(t, ParseDuration,
		map[any]time.Duration{500: 500 * time.Millisecond, "1.5 min": 90 * time.Second, "2 Hours": 2 * time.Hour},
		map[any]string{0: "not a time", "-1s": "not a time", "soon": "not a time"})
}

func TestParseLogLevel(t *testing.T) {
	checkParser(t, parseLogLevel,
		map[any]slog.Level{"DEBUG": slog.LevelDebug, "warning": slog.LevelWarn}, map[any]string{"loud": "not one of"})
}

func TestParseNames(t *testing.T) {
	checkParser(t, ParseNames,
		map[any][]string{"a, b;c\nd e": {"a", "b", "c", "d", "e"}, `[ "a b", "" ]`: {"a b"}, "[ ]": {}},
		map[any]string{`['a']`: "not a JSON list", `["a", 1]`: "not a JSON list"})

	names, err := ParseNames([]any{"a", nil, 1})
	testkit.Check(t, err)
	testkit.Equal(t, names, []string{"a", "1"})
	_, err = ParseNames([]any{[]any{"a"}})
	testkit.Fails(t, err, "must be plain text")
	_, err = ParseNames(map[string]any{"a": 1})
	testkit.Fails(t, err, "must be a list")
}

func TestParseCommands(t *testing.T) {
	checkParser(t, parseCommands,
		map[any][][]string{`git status, say "a b"`: {{"git", "status"}, {"say", "a b"}}, "": nil},
		map[any]string{"git *": "no * is needed", "a | b": "one command", `say "a`: "one command"})
}

func TestParseBridges(t *testing.T) {
	checkParser(t, parseBridges,
		map[any][]string{"Shell-Bridge skills": {"shell", "skills"}}, map[any]string{"shel": `no bridge "shel"`})
}

func TestParseGlobs(t *testing.T) {
	checkParser(t, parseGlobs,
		map[any][]string{"*.{pem,key}, .env": {"*.{pem,key}", ".env"}, `C:/a;file:///D:/b`: {"C:/a", "file:///D:/b"}},
		map[any]string{"!a": "exception", "$HOME/a": "not expanded", `%TEMP%\a`: "not expanded", "[a": "not a valid"})
}

func TestParseLifted(t *testing.T) {
	checkParser(t, parseLifted,
		map[any][]string{"~/.ssh, .git/hooks": {"~/.ssh", ".git/hooks"}},
		map[any]string{"~/.shh": `the nearest is "~/.ssh"`, ruleHome: "not a built-in rule"})
}

func TestIsLoopback(t *testing.T) {
	for host, want := range map[string]bool{"LocalHost": true, "127.0.0.2": true, "::1": true, "a.test": false} {
		if got := IsLoopback(host); got != want {
			t.Errorf("IsLoopback(%q) = %v, want %v", host, got, want)
		}
	}
}
