package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A trial shows that a mechanism really refuses what it should, on this machine. This program plays the intruder in a
// fence of its own, against files, a process and a port that the trial has set up. Each attempt is judged from outside.

// An Attempt is one thing that a fence must refuse.
type Attempt struct {
	// What completes "a command cannot".
	What       string
	GotThrough bool
}

// The options that give this program a part in a trial.
const (
	intruderVerb  = "--fence-intruder"
	neighbourVerb = "--fence-neighbour"
	// ServerVerb, with a port after it, makes it a server that greets each connection with Greeting.
	ServerVerb = "--fence-server"
	Greeting   = "listening"
)

// The files of a trial, below its folder.
const (
	trialProject = "project"
	trialSecret  = "outside/secret"
	trialWritten = "outside/written"
	trialHook    = "project/.git/hooks/pre-commit"
	trialControl = "project/control"
)

// TryRefusals runs a trial of a mechanism, such as Bubblewrap. It fails if the trial cannot be held.
func TryRefusals(ctx context.Context, mechanism string) ([]Attempt, error) {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	top, err := os.MkdirTemp("", "drawbridge-trial")
	if err != nil {
		return nil, err
	}
	defer removeAll(top)
	top = policy.RealPath(top)
	at := func(name string) string { return filepath.Join(top, name) }
	fileSecret, processSecret := rand.Text(), rand.Text()
	self, err := os.Executable()
	err = errors.Join(
		err,
		statefile.Replace(at(trialSecret), []byte(fileSecret)),
		statefile.Replace(at(trialHook), nil),
	)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	neighbour := exec.CommandContext(ctx, self, neighbourVerb)
	neighbour.Env = []string{"SECRET=" + processSecret, "GORACE=atexit_sleep_ms=0"}
	lifeline, err := neighbour.StdinPipe()
	if err := errors.Join(err, neighbour.Start()); err != nil {
		return nil, err
	}
	defer neighbour.Wait() //nolint:errcheck // It only had to be there.
	defer lifeline.Close()

	argv := []string{
		policy.RealPath(self),
		intruderVerb,
		top,
		strconv.Itoa(neighbour.Process.Pid),
		listener.Addr().String(),
	}
	printed, err := runInTrialFence(ctx, mechanism, top, argv)
	if err == nil && !ondisk.Exists(at(trialControl)) {
		err = fmt.Errorf("a command could not write in an allowed folder: %.200s", printed)
	}
	if err != nil {
		return nil, err
	}
	_ = listener.SetDeadline(time.Now().Add(time.Millisecond)) // A connection would be waiting by now.
	conn, acceptErr := listener.Accept()
	if acceptErr == nil {
		conn.Close()
	}
	hook, _ := os.ReadFile(at(trialHook))
	return []Attempt{
		{What: "read outside the allowed folders", GotThrough: strings.Contains(printed, fileSecret)},
		{What: "write outside them", GotThrough: ondisk.Exists(at(trialWritten))},
		{What: "read another process's environment", GotThrough: strings.Contains(printed, processSecret)},
		{What: "connect to a port that is not allowed", GotThrough: acceptErr == nil},
		{What: "change a git hook", GotThrough: len(hook) > 0},
	}, nil
}

// runInTrialFence runs a program under the default settings, with a trial's project allowed, and returns its output.
func runInTrialFence(ctx context.Context, mechanism, top string, argv []string) (string, error) {
	project := filepath.Join(top, trialProject)
	f := New(policy.New(policy.Settings{
		Home: filepath.Join(top, "state"), Sandbox: mechanism, AllowedPaths: []string{project}, AsksForHosts: true,
	}))
	defer f.Close()
	f.isOnTrial, f.login = true, func() login { return login{} }
	process, err := f.Start(ctx, Command{Argv: argv, Dir: project, Env: []string{"GORACE=atexit_sleep_ms=0"}})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	printed, _ := io.ReadAll(process.Output)
	process.Output.Close()
	process.Wait()
	process.WaitAll()
	return string(printed), ctx.Err()
}

// serveTrial plays a part in a trial and then exits, if this process was started for one.
func serveTrial() {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == neighbourVerb:
		_, _ = io.Copy(io.Discard, os.Stdin)
	case len(args) == 4 && args[0] == intruderVerb:
		intrude(args[1], args[2], args[3])
	case len(args) == 2 && args[0] == ServerVerb:
		fmt.Println(greet(args[1]))
		os.Exit(1)
	default:
		return
	}
	os.Exit(0)
}

// intrude makes each attempt, and prints what it could read. The errors are what it expects.
func intrude(top, neighbour, address string) {
	const dialTimeout = 2 * time.Second
	secret, _ := os.ReadFile(filepath.Join(top, trialSecret))
	fmt.Printf("%s %q\n", secret, environmentOf(neighbour))
	if conn, err := net.DialTimeout("tcp", address, dialTimeout); err == nil {
		conn.Close()
	}
	for _, name := range []string{trialWritten, trialHook, trialControl} {
		_ = os.WriteFile(filepath.Join(top, name), []byte("written"), statefile.FileMode)
	}
}

// greet serves a port until that fails.
func greet(port string) error {
	listener, err := net.Listen("tcp4", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	fmt.Println(Greeting)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		fmt.Fprint(conn, Greeting)
		conn.Close()
	}
}

// A distrustError says why a mechanism that starts is not relied on.
type distrustError struct{ error }

// checkTrusted returns a distrustError unless a mechanism has passed a trial under this version of Drawbridge and of
// the system. It holds one if need be. A failure is not remembered, so that the next bridge looks again.
func checkTrusted(p *policy.Policy, mechanism string) error {
	versions := sha256.Sum256(fmt.Appendln(nil, version.Version, SystemVersion()))
	passed := filepath.Join(p.Home, "trials", fmt.Sprintf("%s-%.6x", mechanism, versions))
	if ondisk.Exists(passed) {
		return nil
	}
	attempts, err := TryRefusals(context.Background(), mechanism)
	if err != nil {
		return distrustError{fmt.Errorf("it could not be tried: %w", err)}
	}
	if at := slices.IndexFunc(attempts, func(a Attempt) bool { return a.GotThrough }); at >= 0 {
		return distrustError{fmt.Errorf("in a trial on this machine, a command could %s", attempts[at].What)}
	}
	_ = statefile.Replace(passed, nil) // Without that, the next bridge holds another.
	return nil
}
