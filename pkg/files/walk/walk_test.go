package walk

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func collect(ctx context.Context, w *testkit.World, from string, pick func(Entry) (string, bool)) ([]string, Skipped) {
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}})
	start, err := p.Resolve(from, policy.Read)
	testkit.Check(w.T, err)
	found, skipped, err := Collect(ctx, p, start, Options{}, pick)
	testkit.Check(w.T, err)
	slices.Sort(found)
	return found, skipped
}

func filesOnly(e Entry) (string, bool) { return e.Rel(), !e.Type.IsDir() }

func git(w *testkit.World, args ...string) string {
	cmd := exec.Command(testkit.Program(w.T, "git", "git"), args...)
	cmd.Dir = w.Dir
	output, err := cmd.Output()
	testkit.Check(w.T, err)
	return string(output)
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	rules := []string{
		"*.log",
		"!*.log",
		"!keep.log",
		"build",
		"build/",
		"!build/",
		"/build",
		"**/build/**",
		"src/*",
		"!src/a.go",
		"/*.go",
		"*",
		"!*/",
		"!*.go",
		"s?c/",
		"[!a]*.go",
		"lib/**/a.go",
		"!lib",
		"lib/build",
		"# comment",
		"",
		"README",
		"a.go ",
		`\#x`,
		"!.gitignore",
		`\[id\]/`,
		`!\[id\]`,
	}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random := testkit.NewWorld(t), rand.New(rand.NewPCG(seed, 3))
			w.Enter()
			t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			folder := func() (folder string) {
				for range random.IntN(4) {
					folder += pick("src", "lib", "build", "[id]") + "/"
				}
				return folder
			}
			some := func() string {
				ending := pick("\n", "\r\n")
				return pick("", "\uFEFF") + pick(rules...) + ending + pick(rules...) + ending + pick(rules...)
			}
			git(w, "init", "--quiet", "--template=")
			for range 60 {
				w.Write(folder()+pick("a.go", "b.go", "x.log", "keep.log", "readme", "#x", "Y.LOG"), "")
			}
			for range 6 {
				w.Write(folder()+".gitignore", some())
			}
			switch seed % 5 {
			case 0:
				w.Write(".git/info/exclude", some())
			case 1:
				w.Write(w.Home+"/.config/git/ignore", some())
			case 2:
				w.Write(w.Home+"/ignored", some())
				git(w, "config", "--global", "core.excludesFile", "~/ignored")
			case 3:
				git(w, "config", "core.ignoreCase", "true")
			}

			seen := strings.FieldsFunc(
				git(w, "ls-files", "-z", "--others", "--exclude-standard"),
				func(r rune) bool { return r == 0 },
			)
			slices.Sort(seen)
			found, _ := collect(t.Context(), w, ".", filesOnly)
			testkit.Equal(t, strings.Join(found, " "), strings.Join(seen, " "))

			if len(seen) > 0 { // a walk that starts further down obeys the files above it
				start := path.Dir(pick(seen...))
				fromTop := func(e Entry) (string, bool) { return path.Join(start, e.Rel()), !e.Type.IsDir() }
				isElsewhere := func(file string) bool { return start != "." && !strings.HasPrefix(file, start+"/") }
				found, _ = collect(t.Context(), w, start, fromTop)
				testkit.Equal(t, found, slices.DeleteFunc(seen, isElsewhere))
			}
		})
	}
}

func TestARepositoryInsideAnotherHasItsOwnRules(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Enter()
	w.Write(".gitignore", "*.log\n")
	for _, file := range []string{"a.log", "inner/.git/HEAD", "inner/b.log"} {
		w.Write(file, "")
	}
	found, skipped := collect(t.Context(), w, ".", filesOnly)
	testkit.Equal(t, found, []string{".gitignore", "inner/b.log"})
	testkit.Contains(t, skipped.String(), "1 ignored, unless includeIgnored (a.log)")
}

func TestAStalledFolderDoesNotHoldUpTheRest(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("cloud/slow", "")
	w.Write("local/quick", "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	found, skipped := collect(ctx, w, ".", func(e Entry) (string, bool) {
		if e.Name == "slow" {
			<-t.Context().Done()
		}
		return filesOnly(e)
	})
	testkit.Equal(t, found, []string{"local/quick"})
	testkit.Contains(t, skipped.String(), "partial")
}
