package main

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func startUnfenced(w *testkit.World, env ...string) session {
	return session{bridgetest.Connect(w, bridgetest.Command(w, testkit.WithoutSandbox(w.T), env...), "")}
}

func TestWithNoSandboxOnlyListedCommandsRunUnasked(t *testing.T) {
	s := startUnfenced(newWorld(t), "ALLOWED_COMMANDS=echo,cat", "BLOCKED_COMMANDS=rmdir", "DENIED_PATHS=**/.env")
	testkit.Equal(t, s.situation().Sandbox, "none")
	s.Write("sub/.env", "classified")
	s.Write(s.Outside+"/notes", "classified")
	testkit.Equal(
		t,
		s.works("echo hi > sub/a; echo there >> sub/a; cat < sub/a 2>/dev/null; echo "+s.Dir+"/s*/* sub/.e* ../*/n*"),
		"hi\nthere\n"+s.Dir+"/sub/a sub/.e* ../*/n*\n",
	)
	for attempt, reason := range map[string]string{
		"echo x > ../project-next-door/new":    "outside the allowed folders",
		"echo $(< ../project-next-door/notes)": "outside the allowed folders",
		"cat < sub/.env":                       "denied",
		"echo x > .mcp.json":                   "never writable",
		"rmdir sub":                            "BLOCKED_COMMANDS",
		"touch ran":                            "drawbridge approve ",
		"t=touch; $t ran":                      "drawbridge approve ",
		"PATH=. cat":                           "drawbridge approve ",
	} {
		testkit.Omits(t, s.Fails("run_command", line(attempt), reason), "classified")
	}
	s.Lacks(s.Outside + "/new")
	s.Lacks("ran")

	startUnfenced(s.World, "SANDBOX=off").works("touch one")
	startUnfenced(s.World, "APPROVALS=client").works("touch two")
}

func TestThePersonIsAskedThroughTheClient(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			var mu sync.Mutex
			var asked []string
			person := bridgetest.Person(func(message string) (string, args) {
				mu.Lock()
				defer mu.Unlock()
				asked = append(asked, message)
				if choice := regexp.MustCompile(`once|always`).FindString(message); choice != "" {
					return "accept", args{"allow": choice}
				}
				return regexp.MustCompile(`accept|decline|cancel`).FindString(message), nil
			})
			s := session{
				bridgetest.Connect(w, bridgetest.Command(w, testkit.WithoutSandbox(t)), version, person.Option()),
			}
			askedTimes := func(want int) {
				t.Helper()
				mu.Lock()
				defer mu.Unlock()
				testkit.Equal(t, len(asked), want)
			}
			s.works("touch once")
			s.works("touch once")
			askedTimes(2)
			for range 2 {
				s.Fails("run_command", line("touch decline"), "declined")
			}
			askedTimes(3)
			s.Fails("run_command", line("touch cancel"), "drawbridge approve ")
			s.Fails("run_command", line("touch accept"), "drawbridge approve ") // with no choice made
			s.works("touch once && git --version")
			s.works("mkdir always")
			s.works("mkdir more")
			askedTimes(7)
			testkit.Contains(t, asked[6], "mkdir always", w.Dir, `"Always" allows, from now on: mkdir`)
			for _, name := range []string{"decline", "cancel", "accept"} {
				w.Lacks(name)
			}
			var answers []string
			for _, entry := range s.Chain() {
				if entry.Kind == "approval" {
					answers = append(answers, strings.Split(string(entry.Data), `"`)[3])
				}
			}
			testkit.Equal(t, answers, []string{"once", "once", "denied", "once", "always"})
		})
	}
}

// The dialog program here is a stand-in that presses the button which the command names.
func TestWithNoElicitationThePersonIsAskedInADialog(t *testing.T) {
	w := newWorld(t)
	script := `#!/bin/sh
printf '%s\n' "$@" "key=$API_KEY" > "$HOME/shown"
case "$*" in *yes*) echo Allow;; *no-thanks*) echo Deny;; esac; exit 1`
	testkit.Check(t, os.Chmod(w.Write(w.Outside+"/zenity", script), 0o755))
	s := startUnfenced(w, "DISPLAY=none", "API_KEY=classified", "PATH="+w.Outside+":"+os.Getenv("PATH"))
	s.OK("run_command", args{"command": "cat > yes # \u202e\r<b>", "stdin": "typed"})
	w.Holds("yes", "typed")
	testkit.Contains(t, w.Read(w.Home+"/shown"), `cat > yes # \u202e\r<b>`, "typed", "--no-markup", "key=\n")
	s.Fails("run_command", line("touch no-thanks"), "declined")
	s.Fails("run_command", line("touch closed"), "drawbridge approve ")
	s.Fails("run_command", line("touch yes"+strings.Repeat("\n", 100)+"touch unseen"), "drawbridge approve ")
}
