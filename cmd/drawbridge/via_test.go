package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

const awkward = `it's a "$dir", \ really`

func (p *person) does(program string, args ...string) string {
	p.T.Helper()
	output, err := p.command(program, args...).CombinedOutput()
	if err != nil {
		p.T.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// inFront puts a script on PATH, before the program of that name.
func (p *person) inFront(name, script string) string {
	path := p.Write(p.Outside+"/front/"+name, "#!/bin/sh\n"+script+"\n")
	testkit.Check(p.T, os.Chmod(path, 0o755))
	p.env = append(p.env, "PATH="+filepath.Dir(path)+":"+os.Getenv("PATH"))
	return path
}

// editsThrough installs beside a local entry, and then starts the new one as a client would.
func (p *person) editsThrough(via, entryName, folderThere string) {
	p.T.Helper()
	note, file := p.Write(awkward+"/note.txt", "good morning\r\n"), p.Outside+"/client.json"
	p.runs("install", ".", "--config", file)
	local := p.Read(file)
	testkit.Contains(p.T, p.fails("install", folderThere+"/missing", "--via", via, "--config", file),
		"not a folder there")
	p.Holds(file, local)
	testkit.Contains(p.T, p.runs("install", folderThere, "--write", "--via", via, "--config", file),
		"filesystem-bridge answers")
	testkit.Contains(p.T, p.runs("install", folderThere, "--write", "--via", via, "--config", file), "up to date")

	config, err := clients.LoadConfig(clients.PlaceNamed(file))
	testkit.Check(p.T, err)
	entry, err := config.Entry(entryName)
	testkit.Check(p.T, err)
	b := bridgetest.Connect(p.World, p.command(entry.Command, entry.Args...), "")
	testkit.Contains(p.T, b.OK("read_file", object{"path": "note.txt"}), "good morning")
	b.OK("edit_file", object{"path": "note.txt", "edits": []object{{"oldText": "morning", "newText": "evening"}}})
	p.Holds(note, "good evening\r\n")
	b.Fails("list_directory", object{"path": ".."}, "outside")
	p.runs("uninstall", "--config", file)
	testkit.Omits(p.T, p.Read(file), "bridge")
}

func TestViaARealSSHServer(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	sshd, ssh := testkit.HeavyProgram(t, "sshd", "OpenSSH"), testkit.HeavyProgram(t, "ssh", "OpenSSH")
	p := newPerson(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	free.Close()
	key, farHome := p.Outside+"/key", p.Outside+"/far"
	p.does("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key)
	_ = os.Mkdir("/run/sshd", 0o755) // which it needs as root
	server := exec.Command(sshd, "-De", "-f", p.Write(
		p.Outside+"/sshd.conf",
		fmt.Sprintf(
			"ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %[2]s.pub\n"+
				"StrictModes no\nPidFile none\nSetEnv HOME=%s\n",
			free.Addr(),
			key,
			farHome,
		),
	))
	testkit.Check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	// ssh takes no notice of HOME.
	p.inFront(
		"ssh",
		fmt.Sprintf(
			`exec %s -F /dev/null -i %s -o UserKnownHostsFile=/dev/null `+
				`-o StrictHostKeyChecking=no -o LogLevel=error "$@"`,
			ssh,
			key,
		),
	)
	me, err := user.Current()
	testkit.Check(t, err)
	via := fmt.Sprintf("ssh://%s@%s", me.Username, free.Addr())
	testkit.Eventually(
		t,
		"the advice",
		func() bool { return strings.Contains(p.fails("install", "/srv", "--via", via), "scp bin/*") },
	)
	p.Link(farHome+"/.local/bin", built)
	p.editsThrough(via, "filesystem-bridge-127-0-0-1", p.Path(awkward))
}

func TestViaARealContainer(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	podman, runc := testkit.HeavyProgram(t, "podman", "podman"), testkit.HeavyProgram(t, "runc", "runc")
	p := newPerson(t)
	store, err := os.MkdirTemp("", "pod") //nolint:usetesting // its path must be short
	testkit.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(store) })
	docker := p.inFront(
		"docker",
		fmt.Sprintf(
			`exec %s --root %s/root --runroot %[2]s/run --runtime %[3]s `+
				`--storage-driver vfs --cgroup-manager cgroupfs --events-backend none "$@"`,
			podman,
			store,
			runc,
		),
	)
	testkit.Check(t, os.CopyFS(p.Outside+"/context/bin", os.DirFS(built)))
	p.does(docker, "build", "--network=none", "--build-arg", "BASE=scratch", "-t", "drawbridge-test", "-f",
		testkit.InRepo("Dockerfile"), p.Outside+"/context")
	p.does(docker, "run", "-di", "--name", "box", "--network=none", "--ulimit=nofile=1024", "--ulimit=nproc=1024",
		"-v", p.Dir+":/work", "drawbridge-test")
	t.Cleanup(func() { p.does(docker, "rm", "-ft0", "box") })
	testkit.Omits(t, p.fails("install", "/work", "--via", "docker:absent"), "To put")
	p.editsThrough("docker:box", "filesystem-bridge-box", "/work/"+awkward)
}

func TestViaAStandInForWSL(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	t.Parallel()
	p := newPerson(t)
	p.inFront("wsl.exe", `[ "$1 $2 $3" = "-d Ubuntu --exec" ] && shift 3 && exec "$@"`)
	p.Link(p.Home+"/.local/bin", built)
	testkit.Contains(t, p.runs("install", p.Dir, "--via", "WSL:Ubuntu", "--dry-run"), `"wsl.exe"`,
		"/.local/bin/filesystem-bridge", "--read-only=true")
	for via, want := range map[string]string{
		"ssh://-oProxyCommand=x": "not a name",
		"ssh://a:b@host":         "key",
		"docker:--help":          "not a name",
		"ftp:x":                  "--via takes",
	} {
		testkit.Contains(t, p.fails("install", "/srv", "--via", via), want)
	}
	testkit.Contains(t, p.fails("install", "app", "--via", "wsl:Ubuntu"), "full path")
}
