package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// gitPassword is what the person's credential helper has for the forge.
const gitPassword = "git-classified"

// startForge serves the repositories in the folder outside at git.site.test, and gives the person a credential helper
// for it. Only those whose names start with "public" can be fetched without.
func startForge(w *testkit.World, internet *testkit.Internet) {
	w.T.Helper()
	backend := &cgi.Handler{
		Path: testkit.Program(w.T, "git", "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + w.Outside, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=person"},
	}
	internet.Sites.HandleFunc("git.site.test/", func(answer http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		isPublic := strings.HasPrefix(r.URL.Path, "/public") && !strings.Contains(r.URL.String(), "receive-pack")
		if password != gitPassword && !isPublic {
			answer.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			answer.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body) // CGI needs its length.
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(answer, r)
	})
	w.Write(w.Home+"/.git-credentials", "https://person:"+gitPassword+"@git.site.test\n")
	w.Write(
		w.Home+"/.gitconfig",
		"[credential]\nhelper = store\n[user]\nname = Test Author\nemail = author@example.com\n"+
			"[init]\ndefaultBranch = main\n",
	)
}

// publish makes a repository at the forge, with one commit of these files.
func publish(w *testkit.World, name string, files map[string]string) {
	w.T.Helper()
	source := filepath.Join(w.T.TempDir(), "source")
	for path, content := range files {
		testkit.Check(w.T, os.Chmod(w.Write(filepath.Join(source, path), content), 0o755))
	}
	git(w, "init", "-q", source)
	git(w, "-C", source, "add", "-A")
	git(w, "-C", source, "commit", "-qm", "first")
	git(w, "clone", "-q", "--bare", source, filepath.Join(w.Outside, name))
}

// withSSH gives the person an ssh that reaches the real sshd as forge.site.test.
func withSSH(w *testkit.World) {
	w.T.Helper()
	sshd, ssh := testkit.HeavyProgram(w.T, "sshd", "OpenSSH"), testkit.HeavyProgram(w.T, "ssh", "OpenSSH")
	key := w.Home + "/.ssh/key"
	serverConfig := w.Write(w.Home+"/.ssh/sshd.conf",
		fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %[1]s.pub\nStrictModes no\nAcceptEnv GIT_PROTOCOL\n", key))
	testkit.Check(w.T, exec.Command("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key).Run())
	_ = os.Mkdir("/run/sshd", 0o755) // It needs that as root.
	config := w.Write(
		w.Home+"/.ssh/config",
		fmt.Sprintf("Host forge.site.test\nProxyCommand %s -if %s\nIdentityFile %s\n"+
			"UserKnownHostsFile /dev/null\nStrictHostKeyChecking no\nLogLevel error\n", sshd, serverConfig, key),
	)
	// ssh takes no notice of HOME.
	wrapper := w.Write(w.Home+"/programs/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", ssh, config))
	testkit.Check(w.T, os.Chmod(wrapper, 0o755))
	w.Write(w.Home+"/.profile", "export PATH=$HOME/programs:$PATH\n")
}

// overEachTransport runs a test with a repository that needs a credential, over HTTPS and over SSH.
func overEachTransport(t *testing.T, test func(t *testing.T, d desk, p *person, remote string)) {
	t.Helper()
	t.Parallel()
	for _, transport := range []string{"https", "ssh"} {
		t.Run(transport, func(t *testing.T) {
			inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
				t.Helper()
				remote := "https://git.site.test/private.git"
				if transport == "ssh" {
					me, err := user.Current()
					testkit.Check(t, err)
					remote = me.Username + "@forge.site.test:" + w.Outside + "/private.git"
					withSSH(w)
				}
				p := &person{}
				p.agrees.Store(true)
				internet := testkit.StartInternet(t)
				startForge(w, internet)
				publish(w, "private.git", map[string]string{"readme": "hello\n"})
				test(t, m.open(w, p.answer, append(internet.Env, "SHELL=/bin/sh")...), p, remote)
			})
		})
	}
}

func TestGitFetchesAndPushesWithCredentialsThatNoCommandSees(t *testing.T) {
	overEachTransport(t, func(t *testing.T, d desk, p *person, remote string) {
		t.Helper()
		atForge := func(ref string) string {
			return git(
				d.World,
				"-C",
				d.Outside+"/private.git",
				"for-each-ref",
				"--format=%(subject)",
				"refs/heads/"+ref,
			)
		}
		d.works("git clone -q " + remote + " .")
		testkit.Contains(t, p.last(), "fetch from this repository", remote)
		testkit.Contains(t, d.works("git fetch -q && git pull -q && git remote get-url origin"), remote)
		testkit.Equal(t, p.count(), 1)

		d.works("git switch -qc topic && head -c 3000000 /dev/urandom > large && git add -A && git commit -qm second")
		d.works("git push -qu origin topic")
		testkit.Contains(t, p.last(), "Push to "+remote, "create refs/heads/topic", " second")
		testkit.Equal(t, atForge("topic"), "second\n")
		testkit.Equal(t, git(d.World, "config", "branch.topic.remote"), "origin\n")

		p.always.Store(true)
		d.works("git commit -qm third --allow-empty && git push -q")
		testkit.Contains(t, p.last(), "move refs/heads/topic on", " third")
		d.works("git commit -qm fourth --allow-empty && git push -q && git push -q")
		testkit.Equal(t, p.count(), 3)

		p.agrees.Store(false)
		d.fails("git push -q origin topic:main", "[fence: the person declined to push")
		d.fails("git push -q origin :topic", "declined")
		testkit.Contains(t, p.last(), "DELETE refs/heads/topic")
		// A replacement makes git itself believe that the new commit descends from the old.
		d.fails(
			"git commit -q --amend --allow-empty -m rewritten && git replace --graft HEAD origin/topic && git push -qf",
			"declined",
		)
		testkit.Contains(t, p.last(), "FORCE refs/heads/topic")
		testkit.Equal(t, atForge("topic")+atForge("main"), "fourth\nfirst\n")

		search := "env; git config -l; echo url=https://git.site.test | git credential fill; cat /proc/*/environ; " +
			"grep -rsa --exclude=*.test --exclude=*-bridge -e classi[f]ied -e 'PRIVATE KE[Y]' " +
			". $TMPDIR $XDG_CACHE_HOME " + d.Home + "; true"
		testkit.Omits(
			t,
			d.run("("+search+") 2>&1 | tr '\\0' '\\n' | grep -a -e classi[f]ied -e 'PRIVATE KE[Y]'"),
			"classified",
			"PRIVATE KEY",
		)
	})
}

func TestTheBrokerServesOnlyGit(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		p := &person{}
		p.agrees.Store(true)
		internet := testkit.StartInternet(t)
		startForge(w, internet)
		d := m.open(w, p.answer, internet.Env...)
		for _, attempt := range []string{
			fetch + "http://git.drawbridge.invalid/https/git.site.test/api/tokens",
			fetch + "--path-as-is http://git.drawbridge.invalid/https/git.site.test/a/../b/" +
				"info/refs?service=git-upload-pack",
			"eval $GIT_SSH_COMMAND forge.site.test id",
			`eval $GIT_SSH_COMMAND -oProxyCommand=id '"git-upload-pack '\''a'\''"'`,
			`eval $GIT_SSH_COMMAND forge.site.test '"git-upload-pack '\''a'\''; id"'`,
		} {
			d.fails(attempt, "only what git itself asks")
		}
		testkit.Equal(t, p.count()+len(internet.Reached()), 0)

		// A repository that has moved is asked about by itself, and its host gets no other's credential.
		internet.Sites.HandleFunc("git.site.test/moved.git/", func(answer http.ResponseWriter, r *http.Request) {
			if _, _, isSignedIn := r.BasicAuth(); !isSignedIn {
				answer.WriteHeader(http.StatusUnauthorized)
				return
			}
			http.Redirect(answer, r, "https://other.site.test/new.git/info/refs?"+r.URL.RawQuery, http.StatusFound)
		})
		internet.Sites.HandleFunc("other.site.test/", func(answer http.ResponseWriter, r *http.Request) {
			testkit.Equal(t, r.Header.Get("Authorization"), "")
			answer.WriteHeader(http.StatusUnauthorized)
		})
		d.fails("git ls-remote https://git.site.test/moved.git", "credential helper has none")
		testkit.Contains(t, p.last(), "https://other.site.test/new.git")
	})
}

func TestWithNobodyToAskGitNamesTheRequestToApprove(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		internet := testkit.StartInternet(t)
		startForge(w, internet)
		publish(w, "public.git", map[string]string{"readme": "hello\n"})
		d := m.open(w, nil, append(internet.Env, "ALLOWED_HOSTS=git.site.test")...)
		d.works("git clone -q https://git.site.test/public.git . && git commit -qm second --allow-empty")
		store := approval.Open(policy.New(policy.Settings{Home: w.State()}), audit.Open(w.State()))
		for _, question := range []string{"fetch from this repository", "Push to"} {
			output := d.fails("git push -q", "has yet to agree")
			request, err := store.Find(regexp.MustCompile(`approve (\w+)`).FindStringSubmatch(output)[1])
			testkit.Check(t, err)
			testkit.Contains(t, request.Question, question)
			testkit.Check(t, store.Answer(t.Context(), request, approval.Once, "terminal"))
		}
		d.works("git push -q")
	})
}

func TestALinkedWorktreeNamesTheFolderToAllow(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(w.Outside+"/readme", "")
		commitAll(w, w.Outside, "first")
		git(w, "-C", w.Outside, "worktree", "add", "-q", w.Dir)
		m.open(w, nil).fails("git status", "linked worktree", "allow "+w.Outside+"/.git --write")
		d := m.open(w, nil, "ALLOWED_PATHS="+w.Dir+","+w.Outside+"/.git")
		d.works("git -c user.name=a -c user.email=a@example.com commit -qm second --allow-empty")
	})
}
