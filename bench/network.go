package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
)

// The benchmark's own host is on another address of the loopback than 127.0.0.1, so that it is reached through a proxy.
const siteHost, downloadSize, connections = "127.0.0.2", 1 << 30, 500

// site starts that host, and returns its address. It answers /large with downloadSize bytes, and all else with a word.
var site = sync.OnceValues(func() (string, error) {
	listener, err := net.Listen("tcp", siteHost+":0")
	if err != nil {
		return "", err
	}
	block := make([]byte, 1<<20)
	answer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/large" {
			w.Header().Set("Connection", "close")
			fmt.Fprint(w, "small")
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
		for range downloadSize / len(block) {
			_, _ = w.Write(block) // The client reports what is missing.
		}
	})
	go http.Serve(listener, answer) //nolint:errcheck // It ends with the run.
	return listener.Addr().String(), nil
})

// networkSuites compare each fence and its proxy with sandbox-runtime.
func networkSuites() (suites []suite) {
	address, err := site()
	if err != nil || runtime.GOOS != "linux" {
		return nil
	}
	script, _ := filepath.Abs("bench/sandbox-runtime.mjs")
	for _, sandbox := range []string{"bwrap", "landlock"} {
		ours := shellBridge(sandbox)
		ours.env = append(ours.env, "ALLOWED_HOSTS="+address)
		peer := server{
			name: "sandbox-runtime", run: ours.run,
			command: func([]string) []string { return []string{"node", script, siteHost} },
			env:     []string{"BENCH_SANDBOX_RUNTIME=" + os.Getenv("BENCH_SANDBOX_RUNTIME")},
		}
		// -p makes a tunnel, as for HTTPS.
		curl := "curl -sS -p --noproxy '' -o /dev/null -w '%{size_download}:%{response_code} ' http://" + address
		suites = append(suites, suite{
			name: "network, " + sandbox, servers: []server{ours, peer},
			rows: []row{
				{name: "`/bin/echo hi`", unit: "ms", target: 10, samples: 20, prepare: running("/bin/echo hi", "hi")},
				{
					name: "A download of 1 GB", unit: "ms", target: 3, samples: 1,
					prepare: running(curl+"/large", strconv.Itoa(downloadSize)+":200"),
				},
				{
					name: fmt.Sprint(connections, " new connections, each with a request"),
					unit: "ms", target: 3, samples: 1,
					prepare: running(fmt.Sprintf("%s/[1-%d]", curl, connections), "5:200"),
				},
			},
		})
	}
	return suites
}

// installSuites time real package managers with empty caches, against the same line run bare. They need the machine's
// own network, and BENCH_HOSTS as the ALLOWED_HOSTS for its registries.
func installSuites() (suites []suite) {
	const target = 1 / 1.15
	if os.Getenv("BENCH_HOSTS") == "" || runtime.GOOS != "linux" {
		return nil
	}
	samples, _ := filepath.Abs("cmd/shell-bridge/testdata/projects")
	copied := func(name string) string {
		return fmt.Sprintf(
			`cp -r '%s/%s' . && find %[2]s -name '*.txt' | while read -r f; do mv "$f" "${f%%.txt}"; done`,
			samples,
			name,
		)
	}
	const emptyCaches = "rm -rf ../cache ../home/.drawbridge/sandbox/cache-*/cache; "
	const cache = `cache=${DRAWBRIDGE_PROXY:+$XDG_CACHE_HOME}; cache=${cache:-$PWD/..}/cache; `
	for _, sandbox := range []string{"bwrap", "landlock"} {
		ours := shellBridge(sandbox)
		home, _ := os.UserHomeDir()
		ours.env = append(ours.env, "ALLOWED_HOSTS="+os.Getenv("BENCH_HOSTS"), "RUSTUP_HOME="+home+"/.rustup")
		for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "HTTPS_PROXY"} {
			ours.env = append(ours.env, name+"="+os.Getenv(name))
		}
		suites = append(suites, suite{
			name: "installing, " + sandbox, servers: []server{ours, {name: "Bare"}},
			rows: []row{
				work{
					name:   "`npm ci` of ESLint, webpack and TypeScript",
					target: target,
					setUp:  `mkdir js && cp "$BENCH_NPM_PROJECT"/package*.json js`,
					before: emptyCaches + "rm -rf js/node_modules",
					line:   cache + "cd js && npm ci --cache $cache --ignore-scripts --no-audit",
					says:   "packages",
				}.row(),
				work{
					name: "`uv sync` of Flask, pytest and pre-commit", target: target,
					setUp: copied("python"), before: emptyCaches + "rm -rf python/.venv",
					line: cache + "cd python && uv sync --cache-dir $cache", says: "Installed",
				}.row(),
				work{
					name: "`cargo build` of a small web server", target: target,
					setUp: copied("rust"), before: emptyCaches + "rm -rf rust/target",
					line: cache + "cd rust && CARGO_HOME=$cache cargo build", says: "Finished",
				}.row(),
			},
		})
	}
	return suites
}
