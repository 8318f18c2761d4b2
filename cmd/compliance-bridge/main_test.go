package main

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
)

func TestMain(m *testing.M) {
	testkit.ServeWithoutSandbox()
	bridgetest.Main(m, main, "drawbridge-finder")
}

type args = bridgetest.Args

// A session's repository is its allowed folder.
type session struct {
	*bridgetest.Bridge
	env []string
}

// noMirror keeps a test's scan from leaving the machine.
const noMirror = "ADVISORY_URL=http://127.0.0.1:1"

func world(t *testing.T) *testkit.World {
	t.Helper()
	t.Parallel()
	return testkit.NewWorld(t)
}

func startIn(w *testkit.World, env ...string) session {
	env = append([]string{noMirror}, env...)
	return session{bridgetest.Start(w, env...), env}
}

func start(t *testing.T, env ...string) session {
	t.Helper()
	return startIn(world(t), env...)
}

func inRepo(more ...args) args {
	all := args{"repoPath": "."}
	for _, some := range more {
		for name, value := range some {
			all[name] = value
		}
	}
	return all
}

// scan waits as a model would.
func (s session) scan(more ...args) compliance.Report {
	s.T.Helper()
	call := inRepo(more...)
	report := bridgetest.Record[compliance.Report](s.Bridge, "compliance_scan_repo", call)
	for report.Status == compliance.Running {
		report = s.get(args{"repoPath": call["repoPath"], "wait": 30_000})
	}
	return report
}

func (s session) get(more ...args) compliance.Report {
	s.T.Helper()
	return bridgetest.Record[compliance.Report](s.Bridge, "compliance_get_run", inRepo(more...))
}

func (s session) export(more ...args) compliance.Export {
	s.T.Helper()
	return bridgetest.Record[compliance.Export](s.Bridge, "compliance_export_audit_packet", inRepo(more...))
}

// places returns "file:line rule" for each finding, over all pages.
func (s session) places(report compliance.Report) (all []string) {
	for ; ; report = s.get(args{"offset": report.NextOffset, "limit": 1000}) {
		for _, f := range report.Findings {
			place := fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Rule)
			if f.Waiver != "" {
				place += ", waived by " + f.Waiver
			}
			all = append(all, place)
		}
		if report.NextOffset == 0 {
			slices.Sort(all)
			return all
		}
	}
}

// stored returns the whole run that a report is of.
func (s session) stored(report compliance.Report) (run compliance.Run) {
	s.T.Helper()
	testkit.Check(s.T, json.Unmarshal([]byte(s.Read(filepath.Join(report.Folder, "scan_result.json"))), &run))
	return run
}

func (s session) control(report compliance.Report, id string) controls.Control {
	s.T.Helper()
	all := s.stored(report).Coverage.Controls
	return all[slices.IndexFunc(all, func(c controls.Control) bool { return c.ID == id })]
}

// status returns all that a report says of one scanner.
func status(report compliance.Report, scanner string) string {
	i := slices.IndexFunc(report.Statuses, func(s compliance.ListedStatus) bool { return s.Scanner == scanner })
	s := report.Statuses[i]
	return fmt.Sprintf("[%s] %s %s %v", s.Status.Status, s.Reason, s.Install, s.Gaps)
}

// token is made up, and the same for the same seed.
func token(seed any) string {
	sum := sha256.Sum256(fmt.Append(nil, seed))
	return "ghp_" + base32.StdEncoding.EncodeToString(sum[:])[:36]
}

func (s session) git(words ...string) string {
	s.T.Helper()
	git := exec.Command(
		testkit.Program(s.T, "git", "git"),
		append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, words...)...)
	git.Dir, git.Env = s.Dir, s.Env()
	output, err := git.CombinedOutput()
	if err != nil {
		s.T.Fatalf("git %v: %v\n%s", words, err, output)
	}
	return string(output)
}

func (s session) commit() string {
	s.git("add", "-A")
	s.git("commit", "-qm", "Change")
	return s.git("rev-parse", "HEAD")[:40]
}

func (s session) command(words ...string) *exec.Cmd {
	cmd := bridgetest.Command(s.World, nil, append(slices.Clone(s.env), "ALLOWED_PATHS=", "READ_ONLY=true")...)
	cmd.Dir, cmd.Args = s.Dir, slices.Concat(cmd.Args, []string{"--verb"}, words)
	return cmd
}

// exits runs a verb in the repository, with no folder allowed.
func (s session) exits(code int, words ...string) string {
	s.T.Helper()
	cmd := s.command(words...)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != code {
		s.T.Fatalf("%v: %v, and not exit code %d\n%s", words, err, code, output)
	}
	return string(output)
}

func unzip(t testing.TB, path string) map[string]string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	testkit.Check(t, err)
	defer archive.Close()
	files := map[string]string{}
	for _, entry := range archive.File {
		file, err := entry.Open()
		testkit.Check(t, err)
		data, err := io.ReadAll(file)
		testkit.Check(t, err)
		files[entry.Name] = string(data)
	}
	return files
}

// keepsNo looks through the output and the state folder.
func (s session) keepsNo(secrets ...string) {
	s.T.Helper()
	for _, folder := range []string{s.Path(".compliance"), s.State()} {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path)
			if filepath.Ext(path) == ".zip" {
				data = fmt.Append(nil, unzip(s.T, path))
			}
			testkit.Omits(s.T, path+string(data), secrets...)
			return nil
		})
	}
	testkit.Omits(s.T, s.Stderr(), secrets...)
}

func TestReference(t *testing.T) { start(t).CheckReference("compliance") }
