package testkit

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// Unavailable skips a test that cannot run here. Under .ci/run, which installs all that tests need, it fails.
func Unavailable(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("DRAWBRIDGE_TEST_STRICT") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of a program on PATH, without which the test cannot run.
func Program(t testing.TB, name, from string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Unavailable(t, name+" on PATH; install "+from)
	}
	return path
}

// HeavyProgram is Program for one that only .ci/full installs.
func HeavyProgram(t testing.TB, name, from string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("DRAWBRIDGE_TEST_STRICT") != "full" {
		t.Skipf("this test needs %s on PATH; install %s", name, from)
	}
	return Program(t, name, from)
}

// HeavyVariable returns the value of a variable that only .ci/full sets, and without which the test cannot run.
func HeavyVariable(t testing.TB, name, meaning string) string {
	t.Helper()
	switch {
	case os.Getenv(name) != "":
	case os.Getenv("DRAWBRIDGE_TEST_STRICT") == "full":
		t.Fatalf("this test needs %s in %s", meaning, name)
	default:
		t.Skipf("this test needs %s in %s", meaning, name)
	}
	return os.Getenv(name)
}

// FreeAddress returns a port on loopback at which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// OnlyOn skips the test on other systems.
func OnlyOn(t testing.TB, systems ...string) {
	t.Helper()
	for _, system := range systems {
		if system == runtime.GOOS {
			return
		}
	}
	t.Skipf("this test is for %v", systems)
}

// Unshare returns the start of a command line that runs a program in Linux namespaces of its own.
func Unshare(t testing.TB, options ...string) []string {
	t.Helper()
	OnlyOn(t, "linux")
	if exec.Command("unshare", append(options, "true")...).Run() != nil {
		Unavailable(t, "unshare and unprivileged user namespaces")
	}
	return append([]string{"unshare"}, options...)
}

// OtherDrive returns a temporary folder that is on another file system than t.TempDir.
func OtherDrive(t testing.TB) string {
	t.Helper()
	OnlyOn(t, "linux")
	folder, err := os.MkdirTemp("/dev/shm", "drawbridge-test") //nolint:usetesting // it must be on that file system
	if err != nil {
		Unavailable(t, "a writable /dev/shm")
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

// Build compiles these commands, or all with "...", into a new folder, which the caller removes.
func Build(commands ...string) (folder string, err error) {
	if folder, err = os.MkdirTemp("", "drawbridge bin"); err != nil { // with a space, as in C:\Users\Sam Lee
		return "", err
	}
	if brought := os.Getenv("DRAWBRIDGE_TEST_BINARIES"); brought != "" { // to where there is no Go
		return folder, os.CopyFS(folder, os.DirFS(brought))
	}
	if commands[0] == "..." {
		commands = catalog.Programs()
	}
	// A helper runs in a fence, where it could not save its counters and would only complain of that.
	var measured, plain []string
	for _, command := range commands {
		isHelper := slices.ContainsFunc(catalog.Bridges, func(b catalog.Bridge) bool { return b.Helper == command })
		if coverageFolder() != "" && !isHelper {
			measured = append(measured, command)
		} else {
			plain = append(plain, command)
		}
	}
	err = goBuild(folder, measured, "-cover", "-covermode=atomic", "-coverpkg="+module+"/...")
	return folder, errors.Join(err, goBuild(folder, plain))
}

func goBuild(folder string, commands []string, flags ...string) error {
	if len(commands) == 0 {
		return nil
	}
	build := exec.Command("go", "build", "-race=false", "-tags=gore2regex", "-o", folder)
	build.Args = append(build.Args, flags...)
	for _, command := range commands {
		build.Args = append(build.Args, module+"/cmd/"+command)
	}
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// Rounds returns how often a test repeats a race: many times under .ci/full, and otherwise few.
func Rounds(few, many int) int {
	if os.Getenv("DRAWBRIDGE_TEST_STRICT") == "full" {
		return many
	}
	return few
}

// ModelFolder returns the folder of the embedding model, without which the test cannot run.
func ModelFolder(t testing.TB) string {
	t.Helper()
	folder := os.Getenv("DRAWBRIDGE_TEST_MODEL")
	if folder == "" {
		Unavailable(t, "the folder of `drawbridge model get` in DRAWBRIDGE_TEST_MODEL")
	}
	return folder
}
