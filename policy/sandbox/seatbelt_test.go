package sandbox

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

var updatesProfile = flag.Bool("update-profile", false, "rewrite the snapshot of the Seatbelt profile")

// macPlan returns the plan for so many repositories in one allowed folder, each with a denied file.
func macPlan(t *testing.T, repositories int) *plan {
	t.Helper()
	testkit.OnlyOn(t, "linux", "darwin")
	const code = "/Users/person/code"
	rules := policy.New(policy.Settings{Home: "/state", AllowedPaths: []string{code}, DeniedPaths: []string{"**/.env"}})
	base := plan{
		Mechanism:    Seatbelt,
		HasProxy:     true,
		AsksForHosts: true,
		ProxyPort:    50000,
		PersonsPorts: []int{5432},
		Grants:       []grant{{Path: code, Writable: true}, {Path: "/usr"}},
		ProjectGlobs: rules.ProjectGlobs(),
		Temp: grant{
			Path: "/state/temp",
		},
		Cache:       grant{Path: "/state/cache"},
		OwnPrograms: []string{"/bundle/shell-bridge"},
	}
	var finds []survey.Find
	for i := range repositories {
		project := fmt.Sprintf("%s/project-%04d/", code, i)
		finds = append(finds, survey.Find{Path: project + ".env", Denied: true})
		for name := range strings.FieldsSeq(".git/config .git/hooks .git/modules/a/config .vscode/tasks.json") {
			finds = append(finds, survey.Find{Path: project + name, Protection: policy.ByProject})
		}
	}
	return base.withFinds(rules, finds)
}

// profileOf returns the profile in a command line, with its parameters filled in.
func profileOf(argv []string) string {
	at := slices.Index(argv, "-p")
	profile := argv[at+1]
	for _, parameter := range argv[1:at] {
		name, path, _ := strings.Cut(strings.TrimPrefix(parameter, "-D"), "=")
		profile = strings.ReplaceAll(profile, `(param "`+name+`")`, `"`+path+`"`)
	}
	return profile
}

func TestTheSeatbeltProfileIsAsItWasReviewed(t *testing.T) {
	const snapshot = "testdata/seatbelt.txt"
	whole := macPlan(t, 1)
	whole.Network = true
	got := seatbeltBasics
	for _, c := range []struct {
		title string
		argv  []string
	}{
		{"One repository", seatbeltCommand(macPlan(t, 1), nil)},
		{"2,000 repositories", seatbeltCommand(macPlan(t, 2000), []string{"/Users/person/code/new"})},
		{"NETWORK=true", seatbeltCommand(whole, nil)},
	} {
		got += "\n;;; " + c.title + "\n" + strings.TrimPrefix(profileOf(c.argv), seatbeltBasics)
	}
	if *updatesProfile {
		testkit.Check(t, os.WriteFile(snapshot, []byte(got), 0o644))
	}
	if want, _ := os.ReadFile(snapshot); got != string(want) {
		t.Errorf("the profile has changed; run this test with -update-profile, and review the difference:\n%s", got)
	}
}

func TestTheSeatbeltProfileStaysSmallAndGivesItsReasons(t *testing.T) {
	const maxSize, maxString = 16 << 10, 1000
	for _, repositories := range []int{0, 1, 10, 11, 39, 40, 2000} {
		argv := seatbeltCommand(macPlan(t, repositories), nil)
		if size := len(strings.Join(argv, " ")); size > maxSize {
			t.Errorf("with %d repositories the command line has %d bytes", repositories, size)
		}
		profile := profileOf(argv)
		testkit.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
		for _, text := range regexp.MustCompile(`"[^"]*"`).FindAllString(profile, -1) {
			testkit.Equal(t, len(text) < maxString, true)
		}
		if found := regexp.MustCompile(`(?m)^[^;].*\n\(.*`).FindString(profile); found != "" {
			t.Errorf("a rule has no reason:\n%s", found)
		}
	}
}

func TestSeatbeltTakesPathsAsParameters(t *testing.T) {
	const hostile = `/p/")) (allow default) ;`
	argv := seatbeltCommand(
		&plan{Grants: []grant{{Path: hostile, Writable: true}}, Hidden: []string{hostile + "/.env"}},
		nil,
	)
	testkit.Omits(t, argv[slices.Index(argv, "-p")+1], "allow default")
	testkit.Equal(t, argv[1], "-DP0="+hostile)
}

func TestSeatbeltsPatternsCoverWhatThePolicyProtects(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	rules := policy.New(policy.Settings{Home: "/state", AllowedPaths: []string{"/p"}})
	for path := range strings.FieldsSeq(`.git/config .git/config.lock .git/hooks .git/hooks/a/b .git/hooksy a.git/config
		.git/modules/a/b/hooks/x .git/modules/a/HEAD .git/worktrees/a/commondir .git/refs/heads/config .mcp.json
		amcp.json .claude/settings.local.json .claude/notes.json .vscode/tasks.json .codex/config.toml`) {
		rule, err := rules.NewCommandCheck().Write("/p/project/"+path, false)
		testkit.Check(t, err)
		matches := func(glob string) bool {
			return regexp.MustCompile(globPattern(glob)).MatchString("/p/project/" + path)
		}
		if isCovered := slices.ContainsFunc(rules.ProjectGlobs(), matches); isCovered != (rule != "") {
			t.Errorf("%s is covered: %v, and its rule is %q", path, isCovered, rule)
		}
	}
	for _, glob := range rules.ProjectGlobs() {
		if holder, _, isInFolder := strings.Cut(glob, "/"); isInFolder {
			testkit.Equal(t, regexp.MustCompile(holdersPattern).MatchString("/p/"+holder), true)
		}
	}
}

func TestOnlyAMissingProjectCountsAsNew(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	exists := func(path string) bool {
		return slices.Contains([]string{"/p", "/p/.git", "/p/old", "/p/old/.git", "/p/plain"}, path)
	}
	placesOf := func(line string) string {
		return strings.Join(newProjectsOf(&Command{Argv: []string{"bash", "-c", line}, Dir: "/p"}, exists), " ") + " "
	}
	testkit.Contains(t, placesOf("git clone https://example.com/a/site.git"), "/p/site ")
	testkit.Contains(t, placesOf("cd plain && git init"), "/p/plain/.git ")
	testkit.Omits(
		t,
		placesOf("echo > old/.git/hooks/new; echo > .mcp.json; echo > /p/old/.vscode; cd old"),
		"/p/old",
		"/p/.",
	)
}
