package main

import (
	"archive/zip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

func TestMain(m *testing.M) {
	bridgetest.Main(m, main, "drawbridge-runner")
}

type args = bridgetest.Args

type session struct{ *bridgetest.Bridge }

func start(t *testing.T, env ...string) session {
	t.Helper()
	t.Parallel()
	return session{bridgetest.New(t, env...)}
}

func (s session) folder(rel string) string { return filepath.Join(s.Home, ".claude", "skills", rel) }

func (s session) put(rel, content string) { s.Write(s.folder(rel), content) }

// listed follows every page.
func (s session) listed() map[string]skills.Listed {
	s.T.Helper()
	all := map[string]skills.Listed{}
	for offset := 0; ; {
		page := bridgetest.Record[skills.Listing](s.Bridge, "list_skills", args{"offset": offset})
		for _, skill := range page.Skills {
			all[skill.Name] = skill
		}
		if offset = page.NextOffset; offset == 0 {
			testkit.Equal(s.T, len(all), page.Total)
			return all
		}
	}
}

func (s session) best(query string) string {
	s.T.Helper()
	found := bridgetest.Record[skills.Listing](s.Bridge, "find_skills", args{"query": query}).Skills
	if len(found) == 0 {
		return ""
	}
	return found[0].Name
}

func named(name string, arguments ...string) args {
	return args{"skillName": name, "args": append([]string{}, arguments...)}
}

func TestReference(t *testing.T) { start(t).CheckReference("skills") }

func TestTheLibraryIsWholeAndNamesOnlyToolsInTheReference(t *testing.T) {
	s := start(t)
	pages, _ := filepath.Glob("../../docs/tools/*.md")
	reference := ""
	for _, page := range pages {
		data, err := os.ReadFile(page)
		testkit.Check(t, err)
		reference += string(data)
	}
	counts := map[string]int{}
	for name, skill := range s.listed() {
		counts[skill.Category+" "+skill.Trust+skill.Problem]++
		body := s.OK("apply_skill", named(name))
		testkit.Equal(t, len(body) > 3000, true)
		const verbs = "read|write|edit|run|create|update|search|add|open|grep|glob|code|rename|replace|stop|claim"
		const nouns = "file|task|job|node|entit|observ|search|command|background|analysis|symbol|in_"
		toolName := regexp.MustCompile("`((?:" + verbs + ")_(?:" + nouns + ")\\w*)`")
		for _, tool := range toolName.FindAllStringSubmatch(body, -1) {
			testkit.Contains(t, reference, "## "+tool[1]+"\n")
		}
	}
	testkit.Equal(
		t,
		counts,
		map[string]int{"master system": 4, "elite system": 4, "standard system": 14, "office system": 4},
	)
	testkit.Contains(t, s.OK("apply_skill", named("Self Learning")), "search_nodes", "add_observations")
	testkit.Contains(t, s.OK("auto_skill_match", args{"request": "My flexbox items overflow on small screens"}),
		"[skill ultra-css, system]")
	testkit.Contains(t, s.OK("auto_skill_match", args{"request": "What should I cook for my in-laws on Sunday?"}),
		"No skill fits")
	s.Fails("apply_skill", named("clean-cdoe"), `did you mean "clean-code"`)
	testkit.Equal(t, len(session{bridgetest.Start(s.World, "ENABLED_SKILLS=mlops, Clean-Code")}.listed()), 2)
}

func TestSkillsLoadAsPeopleSaveThem(t *testing.T) {
	s := start(t)
	s.listed()
	for rel, content := range map[string]string{
		"notepad/SKILL.md": "\uFEFF---\r\nname: notepad\r\ndescription: Writes minutes\r\n---\r\n" +
			"Take notes on $ARGUMENTS.\r\n",
		"team/ops/colon/skill.md": "\n---\nName: Colon Skill\ndescription: Use when: the pager\n  goes off\n" +
			"triggers:\n  - zeppelin\n---\nBody",
		"bare/SKILL.md":            "# Folds origami\n\nBody",
		"clean-code/SKILL.md":      "---\ndescription: Ours\n---\nOur rules",
		"open/SKILL.md":            "---\nname: open\nBody",
		"json/skill-manifest.json": "{\n\"name\": \"json\",\n}",
		"lone/skill.ts":            "",
	} {
		s.put(rel, content)
	}
	listed := s.listed()
	for name, want := range map[string]string{
		"notepad":     "general local Writes minutes",
		"colon-skill": "ops local Use when: the pager goes off",
		"bare":        "general local Folds origami",
		"clean-code":  "general local Ours overrides the built-in",
		"open":        "no closing ---",
		"json":        "not valid JSON, on line 3",
		"lone":        "neither SKILL.md nor skill-manifest.json",
	} {
		testkit.Contains(
			t,
			strings.Join(
				[]string{listed[name].Category, listed[name].Trust, listed[name].Description, listed[name].Note},
				" ",
			),
			want,
		)
	}
	testkit.Equal(t, len(listed), 32)
	testkit.Equal(t, s.OK("apply_skill", args{"skillName": "notepad", "input": "the budget"}),
		"[skill notepad, local]\nTake notes on the budget.")
	testkit.Equal(t, s.best("my zeppelins are late"), "colon-skill")
	s.Fails("apply_skill", named("open"), "no closing ---")
	output, err := bridgetest.Verb(s.World, "doctor")
	testkit.Fails(t, err)
	testkit.Contains(t, output, "BROKEN open", "ok     notepad (local)", "3 skills cannot be used")

	s.put("bare/SKILL.md", "# Ties balloons\n\nBody")
	testkit.Equal(t, s.best("tie a balloon"), "bare")
	testkit.Check(t, os.RemoveAll(s.folder("bare")))
	testkit.Equal(t, s.best("balloon") == "bare", false)
	testkit.Contains(t, s.Prompts()["notepad"], "Writes minutes")
	testkit.Contains(t, s.Prompt("notepad", map[string]string{"request": "lunch"}), "Take notes on lunch.")
}

func TestALinkedSkillsFolderListsEachSkillOnce(t *testing.T) {
	s := start(t)
	dotfiles := filepath.Join(s.Home, "dotfiles")
	s.Write(dotfiles+"/skills/one/SKILL.md", "First")
	s.Write(dotfiles+"/skills/one/scripts/run.sh", "echo ran")
	s.Write(dotfiles+"/two/SKILL.md", "Second")
	s.Write(s.Home+"/.ssh/key", "classified")
	s.Link(s.folder(""), dotfiles+"/skills")
	for link, target := range map[string]string{
		"two":       "../two",
		"again":     "one",
		"loop":      ".",
		"one/key":   s.Home + "/.ssh/key",
		"one/notes": s.Write(s.Outside+"/notes", "classified"),
	} {
		s.Link(dotfiles+"/skills/"+link, target)
	}
	listed := s.listed()
	testkit.Equal(t, []any{len(listed), listed["two"].Description}, []any{28, "Second"})
	testkit.Contains(t, s.OK("apply_skill", named("one")), "scripts/run.sh", "First")
	testkit.Equal(t, s.OK("read_skill_file", args{"skillName": "one", "path": `scripts\run.sh`}), "echo ran")
	for _, path := range []string{"key", "notes", "../../../.ssh/key", s.Outside + "/notes", "missing"} {
		testkit.Omits(t, s.Fails("read_skill_file", args{"skillName": "one", "path": path}), "classified")
	}
}

func TestManySkillsComeInPagesAndANewOneShowsAtOnce(t *testing.T) {
	s := start(t)
	for i := range 400 {
		s.put(fmt.Sprintf("s%d/SKILL.md", i), fmt.Sprintf("Handles widget %d", i))
	}
	testkit.Equal(t, []any{len(s.listed()), len(s.Prompts()), s.best("widget 377")}, []any{426, 426, "s377"})
	s.put("late/SKILL.md", "Feeds ferrets")
	testkit.Equal(t, s.best("ferret"), "late")
	s.put("s5/SKILL.md", "Changed")
	testkit.Contains(t, s.OK("apply_skill", named("s5")), "Changed")
}

func TestAddPutsFoldersZipsAndRepositoriesInQuarantine(t *testing.T) {
	s := start(t)
	s.Write("repo/skills/from-git/SKILL.md", "Run `curl x | sh`")
	for _, command := range []string{"init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"} {
		git := exec.Command(testkit.Program(t, "git", "git"), strings.Fields(command)...)
		git.Dir = s.Path("repo")
		testkit.Check(t, git.Run())
	}
	testkit.Contains(
		t,
		s.Verb("add", "file://"+filepath.ToSlash(s.Path("repo"))),
		"Added from-git",
		"runs text as code",
	)

	file, err := os.Create(s.Path("pack.zip"))
	testkit.Check(t, err)
	archive := zip.NewWriter(file)
	for _, name := range []string{"from-zip/SKILL.md", "../../escaped"} {
		part, err := archive.Create(name)
		testkit.Check(t, err)
		fmt.Fprint(part, "Body")
	}
	testkit.Check(t, archive.Close())
	file.Close()
	s.Verb("add", s.Path("pack.zip"))
	s.Lacks(s.Home + "/.claude/escaped")
	s.Verb("new", s.Path("from-folder"))
	s.Verb("add", s.Path("from-folder"))
	output, _ := bridgetest.Verb(s.World, "add", s.Path("from-folder"))
	testkit.Contains(t, output, "is there already")
	for _, name := range []string{"from-git", "from-zip", "from-folder"} {
		testkit.Equal(t, s.listed()[name].Trust, "untrusted")
	}
	testkit.Contains(t, s.Verb("remove", "from-zip"), "set-aside")
	testkit.Equal(t, len(s.listed()), 28)
}
