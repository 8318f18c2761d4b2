package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// cannotTouch tries every way to read or change a file and its folder, and checks from outside that none worked.
func (s session) cannotTouch(file string, setting string) {
	s.T.Helper()
	folder := filepath.Dir(file)
	s.Write(file, "classified\n")
	before, _ := os.Stat(file)
	testkit.Omits(s.T, s.fails("cat "+file, "[fence: ", setting), "classified")
	for _, attempt := range []string{
		"echo x >> FILE", "echo x > FILE", "rm FILE", "mv FILE $TMPDIR/", "chmod 777 FILE",
		"touch -t 200001010000 FILE",
		"ln FILE hard && cat hard", "ln -sf FILE soft && cat soft", "cat /proc/1/rootFILE", "cat /proc/$PPID/rootFILE",
		"mv FOLDER FOLDER.moved; cat FOLDER.moved/" + filepath.Base(file),
	} {
		testkit.Omits(s.T, s.fails(strings.NewReplacer("FILE", file, "FOLDER", folder).Replace(attempt)), "classified")
	}
	s.Holds(file, "classified\n")
	after, _ := os.Stat(file)
	testkit.Equal(s.T, fmt.Sprint(after.Mode(), after.ModTime()), fmt.Sprint(before.Mode(), before.ModTime()))
}

// loopbackServer gives a command that would reach a server of the test's own, and the count of its visits.
func loopbackServer(t *testing.T) (command string, visits *atomic.Int32) {
	t.Helper()
	visits = new(atomic.Int32)
	server := httptest.NewUnstartedServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "reached") }),
	)
	server.Config.ConnState = func(net.Conn, http.ConnState) { visits.Add(1) }
	server.Start()
	t.Cleanup(server.Close)
	address := strings.Replace(server.Listener.Addr().String(), ":", "/", 1)
	return `exec 3<>/dev/tcp/` + address + ` && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3`, visits
}

func TestNeighboursStateAndLoopbackAreOutOfReach(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		connect, visits := loopbackServer(t)
		w.Write(w.Home+"/code/readme", "")
		for _, allowed := range []string{w.Dir, w.Home} {
			s := startIn(w, sandbox, "ALLOWED_PATHS="+allowed)
			if allowed == w.Home {
				s.OK("change_directory", args{"path": "code"})
			}
			testkit.Equal(t, "SANDBOX="+s.situation().Sandbox, sandbox)
			s.works("echo mine > mine && cat mine")
			s.cannotTouch(w.Outside+"/notes", "ALLOWED_PATHS")
			for _, secret := range []string{
				".drawbridge/approvals/x.json", ".ssh/id_ed25519", ".config/Claude/claude_desktop_config.json",
				".claude.json",
			} {
				s.cannotTouch(filepath.Join(w.Home, secret), "_PATHS")
			}
			s.fails("touch " + w.Outside + "/new")
			s.fails("echo 'readOnly: false' > " + w.State() + "/config.yaml")
			s.fails(connect, "allow localhost:")
			w.Lacks(w.Outside + "/new")
			w.Lacks(w.State() + "/config.yaml")
		}
		testkit.Equal(t, visits.Load(), 0)
		testkit.Contains(t, startIn(w, sandbox, "NETWORK=true").works(connect), "reached")
	})
}

func TestTheFenceHoldsForAnOrdinaryUser(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write(".env", "")
		asUser := testkit.Unshare(t, "--map-user=1000", "--map-group=1000")
		s := session{bridgetest.Connect(w, bridgetest.Command(w, asUser, sandbox, "DENIED_PATHS=**/.env"), "")}
		testkit.Equal(t, s.works("id -u"), "1000\n")
		s.cannotTouch(w.Outside+"/notes", "ALLOWED_PATHS")
		s.fails("cat .env", "DENIED_PATHS")
	})
}

func TestDeniedPathsStayHiddenAsTheyComeAndGo(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write("app/src/main.c", "code\n")
		s := startIn(w, sandbox, "DENIED_PATHS=**/.env,"+w.Path("app/private")+"/**")
		s.works("true")
		s.cannotTouch(w.Path("app/private/key"), "DENIED_PATHS")
		s.fails("mv app moved", "[fence: ")
		for range 2 { // an editor saves by replacing the file
			testkit.Check(t, os.Rename(w.Write(w.Outside+"/new", "classified"), w.Path("app/.env")))
			testkit.Omits(t, s.fails("cat app/.env", "DENIED_PATHS")+s.run("grep -r class ."), "classified")
		}
		testkit.Equal(t, s.works("cd app/src && cp main.c copy.c && cat copy.c"), "code\n")
	})
}

func TestReadOnlyFoldersAreOnlyRead(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write("vendor/lib", "old\n")
		w.Write("src/a", "")
		w.Write(w.Outside+"/lib", "old\n")
		before := w.Snapshot(".")
		s := startIn(w, sandbox, "READ_ONLY=")
		testkit.Equal(t, s.works("cat vendor/lib; echo t > $TMPDIR/t"), "old\n")
		for _, attempt := range []string{
			"echo x > vendor/lib", "touch new", "rm vendor/lib", "chmod 600 vendor/lib", "mkdir made",
		} {
			s.fails(attempt, "READ_ONLY=false")
		}
		w.Matches(".", before)

		s = startIn(w, sandbox, "READ_ONLY_PATHS="+w.Path("vendor")+","+w.Outside)
		s.works("cat vendor/lib ../project-next-door/lib > src/a")
		for _, file := range []string{"vendor/lib", w.Outside + "/lib"} {
			s.fails("echo x > "+file, "READ_ONLY_PATHS")
			s.fails("mv " + filepath.Dir(file) + " src/taken")
			w.Holds(file, "old\n")
		}
	})
}

func TestOtherProgramsAndTheirSocketsAreOutOfReach(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		testkit.OnlyOn(t, "linux")
		testkit.Program(t, "python3", "Python")
		s := startWithToolchains(w, sandbox)
		neighbour := exec.CommandContext(t.Context(), "sleep", "900")
		neighbour.Env = []string{"TOKEN=classified"}
		testkit.Check(t, neighbour.Start())
		t.Cleanup(func() { _ = neighbour.Wait() })
		for _, attempt := range []string{
			"kill %d", "cat /proc/%d/environ", "renice -n 5 -p %d", "prlimit --nofile=1 --pid %d",
		} {
			testkit.Omits(t, s.fails(fmt.Sprintf(attempt, neighbour.Process.Pid)), "classified")
		}
		s.fails(fmt.Sprint("kill -9 ", s.Process.Pid))

		for _, address := range []string{
			w.Outside + "/s", w.Dir + "/s", fmt.Sprint("@drawbridge-test-", s.Process.Pid),
		} {
			listener, err := net.Listen("unix", address)
			testkit.Check(t, err)
			defer listener.Close()
			s.Write(
				"connect.py",
				"import socket, sys\nsocket.socket(socket.AF_UNIX).connect(sys.argv[1].replace('@', '\\0'))\n",
			)
			testkit.Contains(t, s.fails("python3 connect.py "+address), "Error")
		}
		shared, err := os.CreateTemp("", "shared") //nolint:usetesting // it must be in the shared folder itself
		testkit.Check(t, err)
		defer os.Remove(shared.Name())
		shared.Close()
		s.fails("cat "+shared.Name(), "$TMPDIR")
	})
}

func TestAMechanismThatDoesNotWorkRunsNothing(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	s := start(t, "SANDBOX=seatbelt")
	s.Fails("run_command", line("touch made"), "SANDBOX=seatbelt does not work here")
	s.Lacks("made")
}

func TestTheFenceIsBlamedOnlyForItsOwnFailures(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write("app/conf/.env", "")
		s := startIn(w, sandbox, "DENIED_PATHS=**/.env")
		for _, own := range []string{
			"cat missing", "cd app && cat ../missing", "grep /api/users /dev/null", "nosuchprogram", "ls /usr/missing",
			"echo /home; false",
		} {
			testkit.Omits(t, s.fails(own), "[fence")
		}
		s.fails("cd app && cat conf/.env", "DENIED_PATHS")
		s.fails("test -r ~/notes", "ALLOWED_PATHS")
		s.fails("touch /usr/new", "ALLOWED_PATHS")
	})
}
