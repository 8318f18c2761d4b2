package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// startTeamServer returns a server that is set up as docs/team.md says, with the database team and the roles ann and
// bob.
func startTeamServer(t *testing.T, options ...string) *testkit.Postgres {
	t.Helper()
	server := testkit.StartPostgres(t, options...)
	login := " LOGIN PASSWORD '" + testkit.PostgresPassword + "' IN ROLE team"
	server.SQL("postgres",
		"CREATE ROLE team", "CREATE DATABASE team OWNER team", "CREATE ROLE ann"+login, "CREATE ROLE bob"+login)
	return server
}

// newPersonWith returns a person whose environment has further variables.
func newPersonWith(t *testing.T, env ...string) *person {
	t.Helper()
	p := newPerson(t)
	p.env = append(p.env, env...)
	return p
}

// start starts one of the built bridges in the person's environment.
func (p *person) start(bridge string) *bridgetest.Bridge {
	p.T.Helper()
	return bridgetest.Connect(p.World, p.command(filepath.Join(built, bridge+"-bridge")), "")
}

func fact(name string, observations ...string) object {
	return object{"entities": []object{{"name": name, "entityType": "note", "observations": observations}}}
}

func TestOnPostgreSQLTheBoardIsSharedAndMemoryIsEachPersonsOwn(t *testing.T) {
	server := startTeamServer(t)
	ann := newPersonWith(t, "STORE_URL="+server.URL("ann", "team"), "STORE_PERSON=Ann")
	bob := newPersonWith(t, "STORE_URL="+server.URL("bob", "team"))
	machine, _ := os.Hostname()
	ann.start("task").OK("create_task", object{"title": "Paint the fence"})
	testkit.Contains(t, bob.start("task").OK("get_task", object{"id": 1}), "Paint the fence", "Ann@"+machine)

	ann.start("memory").OK("create_entities", fact("Diary", "Is private"))
	bob.env = append(bob.env, "STORE_PERSON=Ann")
	testkit.Omits(t, bob.start("memory").OK("read_graph", nil), "Diary")
	testkit.Equal(t, server.SQL("team", `SELECT has_schema_privilege('bob', oid, 'USAGE') FROM pg_namespace
		WHERE nspname LIKE 'drawbridge_memory%' AND nspowner = 'ann'::regrole`), "f")

	ann.env, bob.env = append(ann.env, "SHARED_MEMORY=Site Team"), append(bob.env, "SHARED_MEMORY=site-team")
	ann.start("memory").OK("create_entities", fact("Staging", "Is down on Fridays"))
	shared := bob.start("memory").OK("read_graph", nil)
	testkit.Contains(t, shared, "Fridays")
	testkit.Omits(t, shared, "Diary")
	testkit.Contains(t, bob.runs("memory", "forget", "Staging"), "Erased", "backups")
	ann.Lacks(ann.State() + "/tasks.db")
	ann.Lacks(ann.State() + "/memory.db")
}

func TestTheSameCallsGiveTheSameRepliesOnSQLiteAndPostgreSQL(t *testing.T) {
	server := startTeamServer(t, "-F")
	here := newPerson(t).serve("--bridges", "task,memory")
	far := newPerson(t)
	there := bridgetest.Connect(far.World,
		far.own([]string{"STORE_URL=" + server.URL("ann", "team")}, "serve", "--bridges", "task,memory"), "")
	random := rand.New(rand.NewPCG(26, 1))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	word := func() string {
		return pick(
			"deploy",
			"Deploys",
			"café",
			"CAFÉ",
			"東京",
			"it's",
			"50%",
			"a_b",
			"nul\x00",
			"\uFFFF0",
			"?1",
			"zebra",
		)
	}
	words := func() string { return word() + " " + word() + " " + word() }
	id := func() int { return 1 + random.IntN(40) }
	link := func() object {
		return object{"relations": []object{{"from": word(), "to": word(), "relationType": word()}}}
	}
	varying := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|"idle":"[^"]*"| \([^ ()]+@[^ ()]+\)`)
	for range 1500 {
		calls := []struct {
			tool string
			args object
		}{
			{"create_task", object{"title": words(), "project": word(), "labels": []string{word(), word()}}},
			{"update_task", object{"id": id(), "status": pick("completed", "pending", "failed"), "note": words()}},
			{
				"update_task",
				object{"id": id(), "dependsOn": []int{id()}, "parent": id(), "priority": pick("low", "high")},
			},
			{"claim_task", object{"assignee": word(), "project": word()}},
			{"delete_task", object{"id": id() * 3}},
			{"get_task", object{"id": id()}},
			{"list_tasks", object{pick("query", "label", "project", "assignee"): word(), "ready": id() > 30}},
			{"create_entities", fact(word(), words(), words())},
			{"create_relations", link()},
			{"delete_relations", link()},
			{"delete_entities", object{"entityNames": []string{word()}}},
			{"open_nodes", object{"names": []string{word()}, "history": true}},
			{"search_nodes", object{"query": pick(words(), "zebar", "depl")}},
			{"read_graph", object{}},
		}
		c := calls[random.IntN(len(calls))]
		got, want := there.Try(c.tool, c.args).Text(), here.Try(c.tool, c.args).Text()
		if varying.ReplaceAllString(got, "") != varying.ReplaceAllString(want, "") {
			t.Fatalf("%s %q gave\n%s\nand on SQLite\n%s", c.tool, c.args, got, want)
		}
	}
}

func TestStoreMoveCopiesAllToPostgreSQL(t *testing.T) {
	server := startTeamServer(t)
	ann := newPerson(t)
	tasks, memory := ann.start("task"), ann.start("memory")
	for i := range 100 {
		tasks.OK("create_task", object{"title": fmt.Sprint("Chore ", i), "labels": []string{"home"}})
		memory.OK("create_entities", fact(fmt.Sprint("Thing ", i), fmt.Sprint("Weighs ", i, " stone")))
	}
	tasks.OK("update_task", object{"id": 1, "dependsOn": []int{2}, "note": "Waits for paint"})
	tasks.OK("delete_task", object{"id": 100})
	memory.OK("delete_entities", object{"entityNames": []string{"Thing 7"}})
	all := func() []string {
		return []string{
			ann.runs("task", "export"), ann.runs("memory", "export", "--history"), ann.runs("task", "restore"),
			ann.runs("memory", "restore"), ann.runs("call", "search_nodes", `{"query": "42 stone"}`),
		}
	}
	before := all()
	testkit.Contains(t, ann.fails("store", "move", server.URL("ann", "absent")), "does not exist", "as they were")
	ann.Lacks(ann.State() + "/config.yaml")
	testkit.Contains(t, ann.runs("store", "move", server.URL("ann", "team")), "Copied 99 tasks", "Copied 99 entities")
	testkit.Equal(t, all(), before)
	testkit.Contains(t, ann.runs("store", "move"), "Added 0 tasks", "Added 0 entities")
	testkit.Contains(t, tasks.OK("create_task", object{"title": "After the move"}), `"id":101`)
	memory.OK("delete_entities", object{"entityNames": []string{"Thing 8"}})
	testkit.Equal(t, server.SQL("team", "SELECT count(*) FROM drawbridge_tasks.tasks"), "100")

	bob := newPerson(t)
	bob.runs("call", "create_task", `{"title": "Sweep the yard"}`)
	testkit.Contains(t, bob.runs("store", "move", server.URL("bob", "team")), "Added 1 task", "1 of them under new ids")
	testkit.Contains(t, tasks.OK("list_tasks", object{"query": "yard"}), "Sweep the yard")
}

func TestWhilePostgreSQLIsAwayCallsFailAndThePasswordIsNowhere(t *testing.T) {
	server := startTeamServer(t)
	p := newPersonWith(t, "STORE_URL="+server.URL("ann", "team"), "PASS_ENV=STORE_URL", "LOG_LEVEL=debug")
	p.runs("install", ".", "--write")
	b := p.start("task")
	b.OK("create_task", object{"title": "Before"})
	said := p.runs("doctor") + p.runs("call", "run_command", `{"command": "env"}`)
	testkit.Contains(t, said, "the PostgreSQL server answers", "PATH=")
	server.Kill()
	said += b.Fails(
		"create_task",
		object{"title": "Meanwhile"},
		"nothing was done",
		server.Address,
		"cannot be reached",
	)
	said += b.Fails("list_tasks", nil, "cannot be reached") + p.fails("doctor") + p.fails("doctor", "--json")
	server.Start()
	testkit.Contains(t, b.OK("create_task", object{"title": "After"}), `"id":2`)
	p.Lacks(p.State() + "/tasks.db")
	testkit.Omits(t, said+b.Stderr()+p.Stored(), testkit.PostgresPassword)
}

func TestAWrongStoreURLIsExplainedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for address, words := range map[string]string{
		"postgres://ann:classified@db.example.com/team?sslmode=disable":      "verify-full",
		"postgres://ann:classified@db.example.com/team?sslmode=require":      "verify-full",
		"postgres://ann:classified@localhost/team?host=a.test&sslmode=allow": "verify-full",
		"postgres://ann:class/ified@localhost/team":                          "%2F",
		"postgres://ann:1#classified@localhost/team":                         "%23",
		"host=localhost password=classified":                                 "is not an address",
		"postgres://ann:classified@" + testkit.FreeAddress(t) + "/team":      "cannot be reached",
	} {
		p := newPersonWith(t, "STORE_URL="+address)
		said := p.fails("call", "task:list_tasks")
		testkit.Contains(t, said, words)
		testkit.Omits(t, said+p.Stored(), "ified")
	}
}

// Linux takes 0.0.0.0 for this machine, and Drawbridge for another.
func TestPostgreSQLOnAnotherMachineMustProveItsName(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	plain, w := startTeamServer(t), testkit.NewWorld(t)
	key, certificate := w.Path("key.pem"), w.Path("certificate.pem")
	testkit.Check(
		t,
		exec.Command(testkit.Program(t, "openssl", "OpenSSL"), "req", "-x509", "-newkey", "rsa:2048", "-nodes",
			"-subj", "/CN=test", "-addext", "subjectAltName=IP:0.0.0.0", "-keyout", key, "-out", certificate).Run(),
	)
	secure := startTeamServer(t, "-l", "--ssl_key_file="+key, "--ssl_cert_file="+certificate)
	from := func(server *testkit.Postgres, query string) *person {
		return newPersonWith(
			t,
			"STORE_URL="+strings.Replace(server.URL("ann", "team"), "127.0.0.1", "0.0.0.0", 1)+query,
		)
	}
	testkit.Contains(t, from(plain, "").fails("call", "task:list_tasks"), "refused TLS")
	testkit.Contains(t, from(secure, "").fails("call", "task:list_tasks"), "unknown authority")
	from(secure, "?sslrootcert="+certificate).runs("call", "task:list_tasks")
}

// loseAnswers stands between a bridge and a server. If cut is set when a commit's answer comes, it clears that, calls
// after, and ends the connection.
func loseAnswers(t *testing.T, server string, cut *atomic.Bool, after func()) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	pass := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer far.Close()
		go io.Copy(far, near) //nolint:errcheck // It ends with the connection.
		for buffer := make([]byte, 1<<16); err == nil; {
			var n int
			n, err = far.Read(buffer)
			if bytes.Contains(buffer[:n], []byte("COMMIT\x00")) && cut.Swap(false) {
				after()
				return
			}
			_, _ = near.Write(buffer[:n])
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go pass(near)
		}
	}()
	return listener.Addr().String()
}

func TestAWriteWhoseAnswerFromPostgreSQLIsLostIsMadeOnce(t *testing.T) {
	server := startTeamServer(t)
	var cut, staysAway atomic.Bool
	between := loseAnswers(t, server.Address, &cut, func() {
		if staysAway.Load() {
			server.Kill()
		}
	})
	b := newPersonWith(
		t,
		"STORE_URL="+strings.Replace(server.URL("ann", "team"), server.Address, between, 1),
	).start(
		"task",
	)
	b.OK("create_task", object{"title": "First"})
	cut.Store(true)
	testkit.Contains(t, b.OK("create_task", object{"title": "Second"}), `"id":2`)
	testkit.Equal(t, cut.Swap(true), false)
	staysAway.Store(true)
	b.Fails("create_task", object{"title": "Third"}, "it is not known whether")
	server.Start()
	b.Fails("create_task", object{"title": "Third"}, "the earlier change was kept")
	testkit.Equal(t, gjson.Get(b.OK("list_tasks", nil), "tasks.#.title").Raw, `["First","Second","Third"]`)
}

// The bridges all start on an empty database, so they also make the memory's tables at once.
func TestFiftyProcessesClaimAndSaveWhilePostgreSQLIsKilled(t *testing.T) {
	const agents, total, kills = 50, 10_000, 4
	server := startTeamServer(t)
	p := newPersonWith(t, "STORE_URL="+server.URL("ann", "team"))
	var file bytes.Buffer
	for i := range total {
		testkit.Check(t, json.NewEncoder(&file).Encode(object{"title": fmt.Sprint("Chore ", i)}))
	}
	p.runs("task", "import", p.Write("tasks.jsonl", file.String()))

	var claims, failures atomic.Int32
	// insist repeats a call until it is answered. It returns "" if an attempt was kept whose answer was lost.
	insist := func(b *bridgetest.Bridge, tool string, args object) string {
		for ; !t.Failed(); time.Sleep(50 * time.Millisecond) {
			switch result := b.Try(tool, args); {
			case !result.IsError:
				return result.Text()
			case strings.Contains(result.Text(), "the earlier change was kept"):
				return ""
			case !regexp.MustCompile("cannot be reached|was lost|not known whether").MatchString(result.Text()):
				t.Error(result.Text())
			}
			failures.Add(1)
		}
		return ""
	}
	claimed, unanswered := make([][]string, agents), make([]int, agents)
	var all sync.WaitGroup
	for agent := range agents {
		tasks, memory, name := p.start("task"), p.start("memory"), fmt.Sprint("agent", agent)
		all.Go(func() {
			for round := 0; !t.Failed(); round++ {
				insist(memory, "create_entities", fact(name, fmt.Sprint("round ", round)))
				reply := insist(tasks, "claim_task", object{"assignee": name})
				switch id := gjson.Get(reply, "task.id"); {
				case reply == "":
					unanswered[agent]++
				case !id.Exists():
					return
				default:
					claimed[agent] = append(claimed[agent], id.Raw)
				}
				claims.Add(1)
			}
		})
	}
	for kill := int32(1); kill <= kills; kill++ {
		testkit.Eventually(t, "more claims", func() bool { return claims.Load() > kill*total/(kills+1) })
		server.Kill()
		time.Sleep(time.Duration(kill) * 1500 * time.Millisecond)
		server.Start()
	}
	all.Wait()

	testkit.Equal(t, []any{claims.Load(), failures.Load() > 0}, []any{int32(total), true})
	for agent := range agents {
		name, count := fmt.Sprint("'agent", agent, "'"), len(claimed[agent])+unanswered[agent]
		held := strings.Fields(server.SQL("team", "SELECT id FROM drawbridge_tasks.tasks WHERE assignee = "+name))
		testkit.Equal(t, len(held), count)
		for _, id := range claimed[agent] {
			testkit.Equal(t, slices.Contains(held, id), true)
		}
	}
	saved := p.runs("memory", "export", "--history")
	testkit.Equal(t, strings.Count(p.runs("memory", "export"), `"round `), total+agents)
	testkit.Omits(t, saved, `"confirmations":1`) // A save that was made twice would count as confirmed.
}
