package main

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func wide(text, form string) (encoded string) {
	for _, b := range []byte(text) {
		encoded += fmt.Sprintf(form, b)
	}
	return encoded
}

func TestASecretIsFoundHoweverItsFileIsSaved(t *testing.T) {
	s, content := start(t), "first\nx = "+token(1)+"\n"
	var want []string
	for name, saved := range map[string]string{
		"utf8":           content,
		"bom":            "\uFEFF" + content,
		"crlf":           strings.ReplaceAll(content, "\n", "\r\n"),
		"unended":        strings.TrimSpace(content),
		"utf16le":        "\xFF\xFE" + wide(content, "%c\x00"),
		"utf16be":        "\xFE\xFF" + wide(content, "\x00%c"),
		"unmarked16":     wide(content, "%c\x00"),
		"legacy":         "caf\xE9" + content,
		"zero-byte":      "\x00" + content,
		"looks-like-exe": "MZ" + content,
		"ignored.log":    content,
		"base64":         "first\n" + base64.StdEncoding.EncodeToString([]byte(token(1))) + "\n",
	} {
		s.Write(name, saved)
		want = append(want, name+":2 github-pat")
	}
	s.Write(".gitignore", "*.log\n")
	for _, name := range []string{"node_modules/a/a.js", "web/dist/a.js"} {
		s.Write(name, content)
	}
	s.Link("link", s.Write(s.Outside+"/private", content))
	report := s.scan()
	slices.Sort(want)
	testkit.Equal(t, s.places(report), want)
	testkit.Equal(t, report.Complete, true)
	testkit.Equal(t, report.CountsByScanner, map[string]int{"gitleaks": len(want)})
	testkit.Contains(t, status(report, "checkov"), "[not applicable]")
	testkit.Omits(t, s.OK("compliance_get_run", inRepo()), token(1)[4:])
	s.export()
	s.keepsNo(token(1)[4:])
}

func TestThreeHundredKeysAreEachOnTheirLine(t *testing.T) {
	s := start(t)
	var file strings.Builder
	var want []string
	for i := range 300 {
		want = append(want, fmt.Sprintf("keys.txt:%d private-key", 1+strings.Count(file.String(), "\n")))
		testkit.Check(
			t,
			pem.Encode(
				&file,
				&pem.Block{Type: "RSA PRIVATE KEY", Bytes: []byte(strings.Repeat("\xFF"+token(i), 40+i%7))},
			),
		)
	}
	s.Write("keys.txt", file.String())
	slices.Sort(want)
	testkit.Equal(t, s.places(s.scan()), want)
}

func TestWhatWasNotReadMakesTheScanIncomplete(t *testing.T) {
	w := world(t)
	w.Write("fine.txt", "fine\n")
	w.Write("large.txt", strings.Repeat("text\n", 5000))
	w.Write("large.png", "\x89PNG\r\n\x1a\n"+strings.Repeat("\x00", 25000))
	w.Write(".env", token(1))
	testkit.Check(t, os.Chmod(w.Write("locked.txt", token(2)), 0))
	testkit.Check(t, os.Mkdir(w.Path("closed"), 0))
	asNobody := testkit.Unshare(t, "--map-user=1000", "--map-group=1000") // root reads everything
	s := session{
		Bridge: bridgetest.Connect(
			w,
			bridgetest.Command(w, asNobody, "MAX_FILE_SIZE=20KB", "DENIED_PATHS=**/.env"),
			"",
		),
	}
	report := s.scan()
	testkit.Equal(t, report.Complete, false)
	testkit.Contains(t, report.Summary, "incomplete")
	testkit.Contains(
		t,
		status(report, "gitleaks"),
		"[partial]",
		"locked.txt",
		"permission denied",
		"closed/",
		"large.txt",
		"MAX_FILE_SIZE",
		"hides 1 path",
	)
	testkit.Omits(t, status(report, "gitleaks"), "large.png", ".env")
}

func TestAnEmptyScopeIsNeverClean(t *testing.T) {
	s := start(t)
	report := s.scan()
	testkit.Equal(t, report.Complete, false)
	testkit.Contains(t, report.Summary, "Nothing was checked")
	s.Write("a.txt", "a")
	s.Fails("compliance_scan_repo", inRepo(args{"includePaths": []string{"a.txt", "scr"}}), `"scr"`, "matches no file")
	s.Fails("compliance_scan_repo", inRepo(args{"includePaths": []string{"../x"}}), "outside the repository")
	s.Fails("compliance_scan_repo", args{"repoPath": "a.txt"}, "must be a folder")
	s.Fails("compliance_scan_repo", args{"repoPath": s.Outside}, "outside")
	testkit.Equal(t, s.get().RunID, report.RunID)
}

func TestPathsAreTakenAsPeopleTypeThem(t *testing.T) {
	s := start(t)
	for i, name := range []string{"src/a.go", "src/[id]/b.go", "lib/src/c.go", "dist/d.js"} {
		s.Write(name, token(i))
	}
	for pattern, want := range map[string]int{
		"src":         3,
		"src/":        3,
		"./src":       2,
		"/src":        2,
		`src\[id]`:    1,
		"*.go":        3,
		"**/c.go":     1,
		s.Path("lib"): 1,
		"dist":        1,
		".":           3,
	} {
		if got := len(s.scan(args{"includePaths": []string{pattern}}).Findings); got != want {
			t.Errorf("%q includes %d", pattern, got)
		}
	}
	testkit.Equal(
		t,
		s.places(s.scan(args{"excludePaths": []string{" ./src ", ""}})),
		[]string{"lib/src/c.go:1 github-pat"},
	)
}

func TestARepositoryCanWaiveButNotHide(t *testing.T) {
	s := start(t)
	for i, name := range []string{"a.txt", "tests/b.txt", "c.txt"} {
		s.Write(name, token(i)+"\n")
	}
	s.Write("d.txt", token(4)+" # gitleaks:allow\nbadge 123456\n")
	s.Write(".gitleaksignore", "\uFEFF# reviewed\r\n\r\na.txt:github-pat:1\r\n")
	s.Write(
		".gitleaks.toml",
		"\uFEFF[extend]\r\nuseDefault = true\r\n[[rules]]\r\nid = 'badge'\r\nregex = 'badge \\d+'\r\n"+
			"[allowlist]\r\npaths = ['^tests/']\r\n",
	)
	report := s.scan()
	testkit.Equal(t, s.places(report), []string{
		"a.txt:1 github-pat, waived by .gitleaksignore",
		"c.txt:1 github-pat",
		"d.txt:1 github-pat, waived by a gitleaks:allow comment",
		"d.txt:2 badge",
		"tests/b.txt:1 github-pat, waived by .gitleaks.toml",
	})
	testkit.Equal(t, []int{report.Waived, report.AtLeast("high")}, []int{3, 2})

	s.Write(".gitleaks.toml", "title = 'no rules at all'\n")
	testkit.Contains(t, s.exits(0, "ci", "--fail-on", "info"), "0 findings from gitleaks, and 4 waived")
	for config, reason := range map[string]string{
		"[[rules":                      "not a valid config",
		"[[rules]]\nid='x'\nregex='('": "does not compile",
		"[extend]\npath='/etc/passwd'": "extends another file",
	} {
		s.Write(".gitleaks.toml", config)
		report := s.scan()
		testkit.Contains(t, status(report, "gitleaks"), "[partial]", reason)
		testkit.Equal(t, report.AtLeast("high"), 2)
	}
}

func TestIdsSurviveMovesAndChangesAreTrue(t *testing.T) {
	s := start(t)
	s.Write("one/a.txt", token(1)+"\n"+token(2)+"\n")
	s.Write("one/b.txt", token(3))
	s.Write("two/a.txt", "\r\n\r\n"+token(1))
	one := args{"repoPath": "one"}
	first := s.scan(one)
	testkit.Equal(t, s.scan(args{"repoPath": "two"}).Findings[0].ID, first.Findings[0].ID)

	// The same size and time must not pass for the same content.
	before, err := os.Stat(s.Path("one/a.txt"))
	testkit.Check(t, err)
	testkit.Check(t, os.Chtimes(s.Write("one/a.txt", token(4)+"\n"+token(1)+"\n"), before.ModTime(), before.ModTime()))
	second := s.scan(one, args{"excludePaths": []string{"b.txt"}})
	c := second.Changes
	testkit.Equal(t, fmt.Sprintln(c.Since, c.New, c.Fixed, c.NotRechecked), fmt.Sprintln(first.RunID, 1, 1, 1))
	testkit.Equal(t, second.Findings[0].IsNew, true)
	testkit.Equal(t, second.Findings[1].IsNew, false)
	testkit.Equal(t, second.Findings[1].ID, first.Findings[0].ID)
	testkit.Equal(t, len(s.get(one, args{"runId": first.RunID}).Findings), 3)
	s.Fails("compliance_get_run", inRepo(one, args{"runId": "../x"}), "no run", second.RunID)
}

func TestHistoryIsScannedWhateverTheRepositorySays(t *testing.T) {
	s := start(t, "DENIED_PATHS=**/hidden.txt")
	s.Write("kept.txt", token(1)+"\n")
	testkit.Contains(t, status(s.scan(args{"history": true}), "gitleaks"), "[partial]", "not a git repository")
	s.git("init", "-q")
	s.Write(".gitattributes", "* -diff\n*.cfg diff=trap\n")
	s.Write("old é.cfg", "one\n++ b/other\n"+strings.Repeat("x", 100_000)+"\n"+token(2))
	s.Write("hidden.txt", token(3))
	added := s.commit()
	s.git("rm", "-q", "old é.cfg", "hidden.txt")
	head := s.commit()
	s.git("config", "diff.trap.textconv", "false")
	s.git("config", "diff.noprefix", "true")
	s.git("config", "log.showRoot", "false")

	testkit.Equal(t, s.places(s.scan()), []string{"kept.txt:1 github-pat"})
	report := s.scan(args{"history": true})
	testkit.Equal(t, s.places(report), []string{"kept.txt:1 github-pat", "old é.cfg:4 github-pat"})
	testkit.Equal(t, report.Complete, true)
	testkit.Equal(t, report.Findings[0].Commit, "")
	testkit.Equal(t, report.Findings[1].Commit, added)
	testkit.Equal(t, report.Manifest.Commit, head)
	testkit.Equal(t, s.scan().Changes.Fixed, 0)
	testkit.Equal(t, s.git("status", "--porcelain"), "")

	s.Write(".git/shallow", head+"\n")
	testkit.Contains(t, status(s.scan(args{"history": true}), "gitleaks"), "[partial]", "shallow")
}

func TestAShortSecretKeepsItsIdWhenAnotherComesAbove(t *testing.T) {
	s := start(t)
	s.Write("a.cfg", "db_password = "+"Qw3Er5Ty"+"7Ui9Op1A"+"\n")
	first := s.scan().Findings[0].ID
	s.Write("a.cfg", "smtp_password = "+"Zx2Cv4Bn"+"6Mk8Lj0H"+"\n"+s.Read("a.cfg"))
	second := s.scan().Findings
	testkit.Equal(t, second[0].IsNew, true)
	testkit.Equal(t, second[1].ID, first)
}

func TestAPartialScanMakesNothingNew(t *testing.T) {
	s := start(t)
	s.Write("a/x", token(1))
	s.Write("b/x", token(2))
	s.scan()
	s.scan(args{"includePaths": []string{"a"}})
	testkit.Equal(t, s.scan().Changes.New, 0)
}

func TestAFingerprintOfACommitWaivesAndARenameDoesNotDouble(t *testing.T) {
	s := start(t)
	s.git("init", "-q")
	s.Write("waived.py", token(1)+"\n")
	s.Write("old.py", token(2)+"\n")
	s.Write(".gitleaksignore", s.commit()+":waived.py:github-pat:1\n")
	s.git("mv", "old.py", "new.py")
	s.commit()
	for _, history := range []bool{false, true} {
		testkit.Equal(
			t,
			s.places(s.scan(args{"history": history})),
			[]string{"new.py:1 github-pat", "waived.py:1 github-pat, waived by .gitleaksignore"},
		)
	}
}
