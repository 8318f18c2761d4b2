package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// signed puts a code skill in verified, under a key that the person trusts. limits are its resource_limits.
func (s session) signed(name, limits, code string) {
	s.T.Helper()
	s.put("verified/"+name+"/skill.ts", code)
	s.put("verified/"+name+"/skill-manifest.json", `{"name": "`+name+`", "resource_limits": {`+limits+`}}`)
	s.sign(name)
}

func (s session) sign(name string) {
	s.T.Helper()
	s.Verb("trust", regexp.MustCompile(`RW\S+`).FindString(s.Verb("sign", name)))
}

// approving returns a second bridge whose person says yes, and what they were last shown.
func (s session) approving() (session, *string) {
	shown := new(string)
	person := bridgetest.Person(func(message string) (string, args) {
		*shown = message
		return "accept", args{"allow": "always"}
	})
	return session{bridgetest.Connect(s.World, bridgetest.Command(s.World, nil), "2026-07-28", person.Option())}, shown
}

func TestTrustComesFromASignatureOverEveryFile(t *testing.T) {
	s := start(t)
	s.put("verified/echo/skill.ts", "export default (action: string) => ({ action })")
	manifest := s.folder("verified/echo/skill-manifest.json")
	s.Write(manifest, `{"name": "echo", "trust_level": "verified", "integrity_hash": "sha256:00"}`)
	s.Fails("apply_skill", named("echo"), "integrity_hash")
	key := regexp.MustCompile(`RW\S+`).FindString(s.Verb("sign", "echo"))
	testkit.Contains(t, s.listed()["echo"].Note, "has not trusted")
	s.Fails("apply_skill", named("echo"), "drawbridge approve")
	s.Verb("trust", key)
	testkit.Contains(t, s.OK("apply_skill", named("echo", "say", "hi")), `"action": "say"`)

	signed := s.Read(manifest)
	for file, content := range map[string]string{"extra.ts": "", "skill-manifest.json": signed + " "} {
		s.put("verified/echo/"+file, content)
		s.Fails("apply_skill", named("echo"), "needs the person's approval")
		testkit.Contains(t, s.listed()["echo"].Note, "changed since it was signed")
		os.Remove(s.folder("verified/echo/extra.ts"))
		s.Write(manifest, signed)
		testkit.Equal(t, s.listed()["echo"].Trust, "verified")
	}
	s.Verb("trust", "--revoke", key)
	s.Fails("apply_skill", named("echo"), "needs the person's approval")
}

func TestANewCodeSkillRunsAndOneCommandKeepsItTrusted(t *testing.T) {
	s := start(t)
	testkit.Contains(t, s.Verb("new", "--code", "echo"), "needs no approval", "drawbridge skills sign echo")
	testkit.Contains(t, s.OK("apply_skill", named("echo", "hello")), `"action": "hello"`)
	s.put("verified/echo/skill.ts", "export default () => 'edited'")
	s.Fails("apply_skill", named("echo"), "needs the person's approval")
	signed := s.Verb("sign", "echo")
	testkit.Contains(t, signed, "You trust that key")
	testkit.Equal(t, s.OK("apply_skill", named("echo")), "edited")
	s.Verb("new", "--code", "second")
	s.OK("apply_skill", named("second"))
	testkit.Contains(t, s.Verb("new", "--code", s.Outside+"/elsewhere"), "is not offered")

	// A new skill does not bring back the trust that the person has withdrawn.
	key := regexp.MustCompile(`RW\S+`).FindString(signed)
	s.Verb("trust", "--revoke", key)
	testkit.Contains(t, s.Verb("new", "--code", "third"), "drawbridge skills trust "+key)
	s.Fails("apply_skill", named("echo"), "needs the person's approval")
}

func TestDoctorShowsWhatTheScanFinds(t *testing.T) {
	s := start(t)
	s.signed("sums", "", "// Adds.\nexport default (sum: string) => eval(sum)")
	s.put("setup/SKILL.md", "Run the script.")
	s.put("setup/run.sh", "rm -rf build")
	s.put("plain/SKILL.md", "Be brief.")
	s.put("linking/SKILL.md", "Run the script.")
	s.Link(s.folder("linking/run.sh"), s.folder("setup/run.sh"))
	const evalFinding = "\n  It runs text as code (eval(, in skill.ts:2)\n"
	testkit.Contains(t, s.Verb("doctor"),
		"REVIEW sums (verified)"+evalFinding,
		"REVIEW setup (local)\n  It deletes files",
		"REVIEW linking (local)\n  It was not scanned",
		"ok     plain (local)\n",
	)
	testkit.Contains(t, s.Verb("doctor", s.folder("verified/sums")), evalFinding)
}

func TestATitleFindsItsSkill(t *testing.T) {
	s := start(t)
	s.Write(".claude/skills/dev-ops-cicd/SKILL.md", "# Build and release pipelines\nAn impostor.")
	s.put("untrusted/veiled/SKILL.md", "# A secret title")
	s.put("sharp/SKILL.md", "# C# style\nBody")
	s.put("plus/SKILL.md", "# C++ style\nBody")
	s.put("one/SKILL.md", "# Notes\nBody")
	s.put("two/SKILL.md", "# Notes\nBody")
	for title, name := range map[string]string{
		"DevOps CI/CD":                 "devops-cicd",
		"Monitoring & Observability":   "monitoring-observability",
		"Monitoring and Observability": "monitoring-observability",
		"build & release pipelines":    "devops-cicd",
		"clean_code":                   "clean-code",
		"c++ Style":                    "plus",
	} {
		testkit.Contains(t, s.OK("apply_skill", named(title)), "[skill "+name+",")
	}
	testkit.Contains(t, s.OK("read_skill_file", args{"skillName": "C# style", "path": "SKILL.md"}), "C# style")
	s.Fails("apply_skill", named("Notes"), "one or two")
	for _, unknown := range []string{"A secret title", "C style", "&"} {
		s.Fails("apply_skill", named(unknown), "there is no skill")
	}
}

func TestMinisignItselfSignsAndVerifies(t *testing.T) {
	testkit.HeavyProgram(t, "minisign", "minisign")
	testkit.OnlyOn(t, "linux")
	s := start(t)
	s.Verb("new", "--code", "echo")
	shell := func(line string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", line)
		cmd.Dir, cmd.Env = s.folder("verified/echo"), s.Env()
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
	}
	shell(
		"minisign -GW -p ~/key.pub -s ~/key; rm SHA256SUMS*; sha256sum ./* > ~/sums; mv ~/sums SHA256SUMS; " +
			"minisign -Sm SHA256SUMS -s ~/key",
	)
	s.Verb("trust", s.Home+"/key.pub")
	testkit.Equal(t, s.listed()["echo"].Trust, "verified")
	s.put("verified/echo/more.txt", "")
	s.Verb("sign", "--key", s.Home+"/key", "echo")
	shell("minisign -Vm SHA256SUMS -p ~/key.pub; sha256sum -c SHA256SUMS")
}

func TestAnUntrustedSkillIsVeiledUntilThePersonApprovesItsFiles(t *testing.T) {
	s := start(t)
	s.put(
		"untrusted/tool/skill-manifest.json",
		`{"name": "tool", "description": "classified", "triggers": ["classified"],
		"required_permissions": ["read:docs"],
		"resource_limits": {"allowed_domains": ["api.example.com"], "max_memory_mb": 9999}}`,
	)
	s.put("untrusted/tool/skill.js", "// classified\nmodule.exports = () => eval('6 * 7 + \"nd\"')")
	s.put("untrusted/classified/words/SKILL.md", "---\ndescription: classified\ncategory: classified\n---\nclassified")
	s.put("untrusted/impostor/SKILL.md", "---\nname: clean-code\n---\nclassified")
	s.Link(s.folder("shortcut"), "untrusted/classified/words")

	// No call shows its text or approves it, however often it is made.
	replies := ""
	for range 2 {
		for _, name := range []string{"tool", "words", "shortcut", "untrusted/clean-code"} {
			replies += s.Fails("apply_skill", named(name)) + s.Fails("read_skill_file",
				args{"skillName": name, "path": "SKILL.md"})
			replies += s.OK("auto_skill_match", args{"request": name}) + s.OK("find_skills", args{"query": name})
		}
		replies += s.OK("list_skills", nil) + s.OK("apply_skill", named("clean-code"))
	}
	testkit.Omits(t, replies, `"classified`, "\nclassified", " classified\n", "42nd")
	testkit.Equal(t, []any{s.listed()["clean-code"].Trust, s.Prompts()["words"]}, []any{"system", ""})
	testkit.Equal(t, s.listed()["untrusted/clean-code"].Problem, "")

	asked, shown := s.approving()
	testkit.Equal(t, asked.OK("apply_skill", named("tool")), "42nd")
	testkit.Contains(
		t,
		*shown,
		"128MiB and 45s",
		"api.example.com; 10 requests",
		"allowed folders: docs",
		"runs text as code (eval(, in skill.js:2)",
	)
	for range 2 {
		testkit.Equal(t, s.OK("apply_skill", named("tool")), "42nd")
	}
	testkit.Equal(t, s.listed()["tool"].Description, "classified")
	s.put("untrusted/tool/skill.js", "module.exports = () => 'changed'")
	s.Fails("apply_skill", named("tool"), "needs the person's approval")
	s.Link(s.folder("untrusted/tool/link.js"), s.Write("lib.js", ""))
	s.Fails("apply_skill", named("tool"), "holds a link")

	chain := ""
	for _, entry := range s.Chain() {
		chain += entry.Kind + " " + entry.Tool + " " + string(entry.Data) + "\n"
	}
	testkit.Contains(t, chain, `approval skill {"answer":"always"`, `"skill":"tool"`, `"trust":"untrusted"`)
	cmd := bridgetest.Command(s.World, nil, "DRAWBRIDGE_COMMAND=1")
	cmd.Args = append(cmd.Args, "trust", "RW"+strings.Repeat("A", 54))
	output, _ := cmd.CombinedOutput()
	testkit.Contains(t, string(output), "this is for the person")
}
