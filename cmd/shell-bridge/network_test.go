package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// proxiedModes are those in which commands have a proxy.
var proxiedModes = []mode{
	{name: "bwrap", sandbox: "bwrap", listens: true},
	{name: "landlock", sandbox: "landlock", listens: true},
	underListener,
	{name: "seatbelt", sandbox: "seatbelt"},
}

const fetch = "curl -sSf "

// online starts an Internet with three hosts, and a bridge that reaches it.
func (m mode) online(w *testkit.World, p *person, env ...string) (desk, *testkit.Internet) {
	w.T.Helper()
	testkit.Program(w.T, "curl", "curl")
	internet := testkit.StartInternet(w.T)
	for _, name := range []string{"a", "b", "c"} {
		internet.Say(name+".site.test", "this is "+name)
	}
	var answer bridgetest.Person
	if p != nil {
		answer = p.answer
	}
	return m.open(w, answer, append(append(env, toolchainVariables()...), internet.Env...)...), internet
}

func TestThePersonIsAskedAboutEachNewHost(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		p := &person{}
		d, internet := m.online(w, p)
		d.fails(
			fetch+"https://c.site.test || "+fetch+"http://c.site.test",
			"[fence: the person declined",
			"c.site.test",
		)
		testkit.Equal(t, p.count(), 1)
		testkit.Contains(t, p.last(), "reach this host", "c.site.test", "The command: curl")

		// One yes serves all of a command's connections, and no later command.
		p.agrees.Store(true)
		several := "for i in 1 2 3; do " + fetch + "https://a.site.test & done; wait; " + fetch + "http://a.site.test/x"
		testkit.Equal(t, d.works(several), strings.Repeat("this is a\n", 4))
		testkit.Equal(t, p.count(), 2)
		w.Lacks(w.State() + "/config.yaml")
		p.always.Store(true)
		d.works(fetch + "https://a.site.test")
		w.Holds(w.State()+"/config.yaml", "version: 1\nallowedHosts:\n  - a.site.test\n")
		testkit.Eventually(t, "the recorded host", func() bool { return len(d.situation().AllowedHosts) == 1 })
		d.works(fetch + "https://a.site.test")
		testkit.Equal(t, p.count(), 3)

		testkit.Equal(t, internet.Reached(), []string{"a.site.test"})
		var chain string
		for _, entry := range d.Chain() {
			chain += string(entry.Data)
		}
		testkit.Contains(t, chain, `"hosts":["a.site.test:443","a.site.test:80"]`)
		testkit.Omits(t, chain+d.works("env"), testkit.ProxyPassword)
	})
}

func TestAClientThatTakesQuestionsAsResultsIsAskedAboutAHostToo(t *testing.T) {
	w := newWorld(t)
	internet := testkit.StartInternet(t)
	internet.Say("a.site.test", "this is a")
	p := &person{}
	p.agrees.Store(true)
	s := session{
		bridgetest.Connect(w, bridgetest.Command(w, nil, internet.Env...), "", bridgetest.Person(p.answer).Option()),
	}
	testkit.Equal(t, s.works("echo once >> log; "+fetch+"https://a.site.test"), "this is a\n")
	w.Holds("log", "once\n")
}

func TestWithNobodyToAskAHostIsRefusedWithTheCommandThatAllowsIt(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "npm", "Node.js")
		d, internet := m.online(w, nil)
		w.Write("package.json", "{}")
		d.fails(
			"npm i left-pad --registry https://a.site.test",
			"[fence: a.site.test is not an allowed host",
			"allow a.site.test`]",
		)
		job := d.background(line(fetch + "https://b.site.test"))
		testkit.Contains(
			t,
			d.OK("read_job", args{"jobId": job, "wait": 30_000})+d.OK("read_job", args{"jobId": job, "offset": 0}),
			"[exit 22]",
		)
		testkit.Equal(t, len(internet.Reached()), 0)

		// A running job gets a host that the person adds, and is not stopped for it.
		job = d.background(line("until " + fetch + "https://b.site.test 2>/dev/null; do sleep 0.2; done"))
		w.Write(w.State()+"/config.yaml", "allowedHosts: ['*.site.test:443']\n")
		d.waitFor(job, "this is b")
		d.fails(fetch+"http://b.site.test", "b.site.test is not an allowed host")
	})
}

func TestTheSettingsDecideWithoutAQuestion(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		p := &person{}
		p.agrees.Store(true)
		d, internet := m.online(w, p, "NETWORK=false", "ALLOWED_HOSTS=a.site.test")
		d.fails(fetch+"https://a.site.test", "NETWORK=false", "--network=ask")
		d.fails("git ls-remote https://a.site.test/repository", "NETWORK=false")
		testkit.Equal(t, len(internet.Reached()), 0)

		d, _ = m.online(w, p, "ALLOWED_HOSTS=https://A.site.test/path, b.site.test:443")
		d.works(fetch + "http://a.site.test https://a.site.test https://b.site.test")
		connect, visits := loopbackServer(t)
		port := d.number(`/(\d+) `, connect)
		for _, host := range []string{"localhost", "127.0.0.1", "[::1]", "a.localhost", "[::ffff:127.0.0.1]"} {
			d.fails(fmt.Sprintf("%s--noproxy '' http://%s:%d", fetch, host, port), "needs an entry of its own")
		}
		testkit.Equal(t, visits.Load(), 0)
		testkit.Equal(t, p.count(), 0)
	})
}

func TestNothingGetsPastTheProxy(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "python3", "Python")
		d, internet := m.online(w, nil, "ALLOWED_HOSTS=a.site.test")
		internet.Sites.Handle("a.site.test/moved", http.RedirectHandler("https://b.site.test/", http.StatusFound))
		d.fails(fetch+"-L https://a.site.test/moved", "b.site.test is not an allowed host")
		// The person's proxy would take a second request on the same connection to any host.
		w.Write("second.py", `import base64, os, socket, urllib.parse
proxy = urllib.parse.urlparse(os.environ["http_proxy"])
sign = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
request = "GET http://%s.site.test/ HTTP/1.1\r\nHost: b.site.test\r\nProxy-Authorization: Basic " + sign + "\r\n\r\n"
with socket.create_connection((proxy.hostname, proxy.port)) as connection:
    connection.sendall((request % "a" + request % "b").encode())
    print(connection.makefile().read(200))
`)
		testkit.Omits(t, d.run("python3 second.py"), "this is b")
		testkit.Equal(t, internet.Reached(), []string{"a.site.test"})

		connect, visits := loopbackServer(t)
		d.fails(connect, "[fence: ", " localhost:")
		var datagrams atomic.Int32
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		testkit.Check(t, err)
		defer udp.Close()
		go func() {
			if _, _, err := udp.ReadFrom(make([]byte, 100)); err == nil {
				datagrams.Add(1)
			}
		}()
		d.run("echo data > /dev/udp/" + strings.Replace(udp.LocalAddr().String(), ":", "/", 1))
		w.Write("send.py", `import socket, sys
host, port = sys.argv[1].split(":")
s = socket.socket(type=socket.SOCK_DGRAM)
for send in (lambda to: s.sendto(b"", to), lambda to: s.sendmsg([b"a"], [], 0, to),
             lambda to: s.sendto(b"a", 0x8000, to)):
    try:
        send((host, int(port)))
    except OSError:
        pass
`)
		d.run("python3 send.py " + udp.LocalAddr().String())
		d.fails(fetch+"--noproxy '*' https://a.site.test", "[fence: ", "$HTTPS_PROXY")
		testkit.Equal(t, visits.Load()+datagrams.Load(), 0)
	})
}

func TestOneJobCannotUseWhatThePersonAllowedAnother(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		p := &person{}
		p.agrees.Store(true)
		d, _ := m.online(w, p)
		d.waitFor(d.background(line(fetch+"https://a.site.test; sleep 900")), "this is a")
		d.works(fetch + "https://a.site.test")
		testkit.Equal(t, p.count(), 2)
	})
}

func TestTheProxyServesNobodyOutsideTheFence(t *testing.T) {
	inModes(t, []mode{proxiedModes[1], proxiedModes[3]}, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		d, internet := m.online(w, nil, "ALLOWED_HOSTS=a.site.test")
		job := d.background(line("echo $http_proxy; sleep 900"))
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", d.number(`:(\d+)\n`, d.waitFor(job, `:\d+\n`))))
		testkit.Check(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "GET http://a.site.test/ HTTP/1.1\r\nHost: a.site.test\r\n\r\n")
		answer, _ := io.ReadAll(conn)
		testkit.Omits(t, string(answer), "200")
		testkit.Equal(t, len(internet.Reached()), 0)
	})
}

func TestAHintIsOnlyForWhatTheFenceRefused(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "python3", "Python")
		d, internet := m.online(w, nil, "ALLOWED_HOSTS=a.site.test")
		internet.Sites.Handle("a.site.test/gone", http.NotFoundHandler())
		for _, command := range []string{
			`python3 -c 'import subprocess; subprocess.run(["soffice-that-is-missing"])'`,
			"echo connection refused by http://example.com: getaddrinfo", fetch + "https://a.site.test/gone",
		} {
			testkit.Omits(t, d.run(command), "[fence")
		}
	})
}

func TestThePersonsAuthoritiesReachCommands(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "python3", "Python")
		d, _ := m.online(w, nil, "ALLOWED_HOSTS=a.site.test")
		testkit.Contains(t, d.works("head -1 $NODE_EXTRA_CA_CERTS"), "BEGIN CERTIFICATE")
		script := `import urllib.request as r; print(r.urlopen("https://a.site.test").read())`
		testkit.Contains(t, d.works("python3 -c '"+script+"'"), "this is a")
	})
}

// get returns the body that a port of the person's loopback answers with.
func get(t testing.TB, port int, path string) (string, error) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(fmt.Sprintf("http://127.0.0.1:%d/%s", port, path))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// freePort returns a port that nothing listens on, below those that the system hands out.
func freePort(t testing.TB) int {
	t.Helper()
	for {
		port := 20_000 + os.Getpid()%100*100 + int(lastPort.Add(1))
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			return port
		}
	}
}

var lastPort atomic.Int32

const listening = `\[listening: http://127.0.0.1:(\d+)\]`

// serve starts a server as a job, and returns the job and the reply that came once it had printed a word.
func (s session) serve(command, word string) (job int, reply string) {
	s.T.Helper()
	job = s.background(line(command))
	return job, s.OK("read_job", args{"jobId": job, "waitFor": word, "offset": 0})
}

func TestACommandsServerOpensOnThePersonsLoopback(t *testing.T) {
	inModes(t, proxiedModes[:3], func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "python3", "Python")
		d := m.open(w, nil, toolchainVariables()...)
		w.Write("page", "served\n")
		for _, address := range []string{"0.0.0.0", "127.0.0.1", "localhost"} {
			own := freePort(t)
			job, reply := d.serve(fmt.Sprintf("python3 -um http.server --bind %s %d", address, own), "Serving")
			given := d.number(listening, reply)
			testkit.Contains(t, reply, fmt.Sprintf("allow localhost:%d`]", own))
			page, err := get(t, given, "page")
			testkit.Check(t, err)
			testkit.Equal(t, page, "served\n")
			_, err = get(t, own, "page")
			testkit.Fails(t, err, "refused")
			// It is on one address of the loopback, and so on none of the machine's others.
			if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.2:", given)); err == nil {
				conn.Close()
				t.Fatalf("the server on %s listens on every address", address)
			}
			both := fmt.Sprintf("%slocalhost:%d/page 127.0.0.1:%d/page", fetch, own, given)
			testkit.Equal(t, d.works(both), "served\nserved\n")

			d.OK("stop_job", args{"jobId": job})
			testkit.Eventually(t, "the port's end", func() bool {
				_, err := get(t, given, "page")
				return err != nil
			})
		}
	})
}

func TestAWebSocketPassesThroughAnOpenedPort(t *testing.T) {
	inModes(t, proxiedModes[:3], func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "node", "Node.js")
		w.Write("server.js", `require('http').createServer().on('upgrade', (request, socket) => {
  const key = request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11'
  const accept = require('crypto').createHash('sha1').update(key).digest('base64')
  socket.write('HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n')
  socket.write('Sec-WebSocket-Accept: ' + accept + '\r\n\r\n')
  socket.once('data', () => socket.write(Buffer.from('\x81\x06reload', 'latin1')))
}).listen(5173, () => console.log('ready'))`)
		d := m.open(w, nil)
		_, reply := d.serve("node server.js", "ready")
		client := fmt.Sprintf(`const socket = new WebSocket('ws://127.0.0.1:%d')
socket.onopen = () => socket.send('hello')
socket.onmessage = (message) => { console.log(message.data); process.exit() }`, d.number(listening, reply))
		heard, err := exec.Command("node", "--experimental-websocket", "-e", client).Output()
		testkit.Check(t, err)
		testkit.Equal(t, string(heard), "reload\n")
	})
}

func TestAListedPortIsReachedOrListenedOn(t *testing.T) {
	inModes(t, proxiedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "python3", "Python")
		connect, _ := loopbackServer(t)
		own := freePort(t)
		d := m.open(w, nil, toolchainVariables()...)
		service := d.number(`/(\d+) `, connect)
		d = m.open(
			w,
			nil,
			append(toolchainVariables(), fmt.Sprintf("ALLOWED_HOSTS=localhost:%d 127.0.0.1:%d", service, own))...)
		testkit.Contains(t, d.works(connect), "reached")

		w.Write("page", "served\n")
		d.serve(fmt.Sprint("python3 -um http.server --bind 127.0.0.1 ", own), "Serving")
		page, err := get(t, own, "page")
		testkit.Check(t, err)
		testkit.Equal(t, page, "served\n")
	})
}
