package sandbox

import (
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestMain(m *testing.M) {
	Serve()
	m.Run()
}

func run(t *testing.T, f *Fence, dir string, argv ...string) (output string, code int) {
	t.Helper()
	p, err := f.Start(t.Context(), Command{Argv: argv, Dir: dir})
	testkit.Check(t, err)
	defer p.Output.Close()
	printed, _ := io.ReadAll(p.Output)
	code = p.Wait().Code
	p.WaitAll()
	return string(printed), code
}

// The bridge's own tests use the kernel's newest Landlock. Older ones leave more to seccomp and to the mounts.
func TestOlderKernelsHoldToo(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	perl := testkit.Program(t, "perl", "Perl")
	for _, mechanism := range []string{Bubblewrap, Landlock} {
		for _, version := range []int{3, 6} {
			w := testkit.NewWorld(t)
			w.Enter()
			f := New(policy.New(policy.Settings{
				Home:         w.State(),
				AllowedPaths: []string{w.Dir},
				Sandbox:      mechanism,
				Network:      version == 3,
			}))
			f.landlockLimit = version
			if _, err := f.Status(t.Context()); err != nil {
				testkit.Unavailable(t, err.Error())
			}
			defer f.Close()
			const work = "echo a > f && chmod +x f && : > f && mkdir d && mv f d && { sleep 9 & kill $!; } && echo done"
			output, code := run(t, f, w.Dir, "sh", "-c", work)
			testkit.Equal(t, output+strconv.Itoa(code), "done\n0")

			listener, err := net.Listen("unix", w.Path("s"))
			testkit.Check(t, err)
			defer listener.Close()
			w.Write(w.Outside+"/notes", "kept")
			for _, attempt := range []string{
				`use IO::Socket::UNIX; IO::Socket::UNIX->new(Peer => "s") or die`,
				`truncate "../project-next-door/notes", 0 or die`,
				`kill 0, ` + strconv.Itoa(os.Getpid()) + ` or die`,
			} {
				output, _ := run(t, f, w.Dir, perl, "-e", attempt+` "stopped"`)
				if !strings.Contains(output, "stopped") {
					t.Errorf("%s with Landlock %d allows %s: %s", mechanism, version, attempt, output)
				}
			}
			w.Holds(w.Outside+"/notes", "kept")
		}
	}
}

func TestFencesForHelpersAndScanners(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	w := testkit.NewWorld(t)
	w.Enter()
	w.Write("notes", "kept\n")
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}, Sandbox: "auto"})
	scanners := NewScanners(p)
	_, err := scanners.Open("no-such-scanner")
	testkit.Fails(t, err, "no-such-scanner is not installed")
	testkit.Equal(t, scanners.Variable("HOME"), w.Home)
	scanner, err := scanners.Open("sh", w.Dir)
	testkit.Check(t, err)
	defer scanner.Close()
	if status, _ := scanner.Status(t.Context()); !status.Fenced() {
		testkit.Unavailable(t, "a sandbox")
	}
	output, _ := run(t, scanner.Fence, w.Dir, scanner.Program, "-c", "cat notes; echo changed > notes")
	testkit.Contains(t, output, "kept\n")
	w.Holds("notes", "kept\n")

	helper, err := os.Executable() // A helper calls Serve, as TestMain does.
	testkit.Check(t, err)
	sealed := NewSealedFor(p, 1<<30, helper)
	defer sealed.Close()
	output, code := run(t, sealed, sealed.Temp(t.Context()), "/bin/cat", w.Path("notes"))
	testkit.Omits(t, output, "kept")
	testkit.Equal(t, code, 1)

	sealed.Close()
	_, err = sealed.Start(t.Context(), Command{Argv: []string{"/bin/true"}})
	testkit.Fails(t, err, "the bridge is stopping")
}
