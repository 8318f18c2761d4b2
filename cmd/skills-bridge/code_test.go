package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestRunawayCodeEndsInAClearError(t *testing.T) {
	s := start(t, "VERIFIED_SKILL_TIMEOUT=20s")
	s.signed("slow", `"timeout_seconds": 1`, `export default async (how: string) => {
		console.log("began")
		if (how == "loop") for (;;) {}
		if (how == "promises") for (;;) await 0
		if (how == "builtin") new Array(2 ** 32 - 1).fill(0, 0, 1).reverse()
		await new Promise(done => setTimeout(done, 60_000))
	}`)
	for _, how := range []string{"loop", "promises", "builtin", "sleep"} {
		s.Fails("apply_skill", named("slow", how), "time limit of 1s", "began")
	}
	s.signed("bad", `"max_memory_mb": 100000, "timeout_seconds": 100000`, `export function execute([how]: string[]) {
		const deeper = (n: number): number => deeper(n + 1) + 1, hoard: unknown[] = []
		if (how == "recurse") return deeper(0)
		if (how == "hog") for (;;) hoard.push(new Array(1e5).fill(how))
		if (how == "crumbs") for (;;) hoard.push({hoard})
		if (how == "hang") return new Promise(() => {})
		if (how == "throw") throw new RangeError("too far")
		return [typeof process, typeof require, typeof std, typeof os, typeof host].join()
	}`)
	for how, words := range map[string]string{
		"recurse": "recursing too deeply",
		"hog":     "limit of 64MiB",
		"crumbs":  "limit of 64MiB",
		"hang":    "nothing will settle",
		"throw":   "RangeError: too far",
	} {
		s.Fails("apply_skill", named("bad", how), words)
	}
	testkit.Contains(t, s.OK("apply_skill", named("bad")), "undefined,", ",undefined,undefined,undefined")

	for code, words := range map[string]string{
		"import {exec} from 'child_process'; export default exec": `skill.ts:1: "child_process" is not available`,
		"export default (": "skill.ts:1:",
		"import x from '../bad/skill.ts'; export default x": "is not available",
		"export const other = 1":                            "exports neither",
	} {
		s.signed("broken", "", code)
		s.Fails("apply_skill", named("broken"), words)
	}
}

func TestCodeHasItsOwnFilesAndTheUsualGlobals(t *testing.T) {
	s := start(t)
	s.put("verified/tour/lib/sum.ts", "export const sum = (all: number[]) => all.reduce((a, b) => a + b)")
	s.put("verified/tour/data.json", "\uFEFF[1, 2, 3]")
	s.signed("tour", "", `import {sum} from "./lib/sum.js"
		import data from "./data.json"
		enum Side { Left }
		const waited = await new Promise(done => setTimeout(done, 5, "waited"))
		export default (input: string) => {
			const url = new URL("../b?q=a+b#top", "HTTPS://Example.com:443/x/y/z")
			url.searchParams.set("n", "é")
			const decoded = new TextDecoder().decode(new TextEncoder().encode("語"))
			return [input, sum(data), Side[0], waited, url, decoded].join(" ")
		}`)
	for range 2 {
		testkit.Equal(
			t,
			s.OK("apply_skill", args{"skillName": "tour", "input": "`'\"🙂"}),
			"`'\"🙂 6 Left waited https://example.com/x/b?q=a%20b&n=%C3%A9#top 語",
		)
	}
}

func TestReadsNeedBothTheManifestAndThePolicy(t *testing.T) {
	s := start(t, "DENIED_PATHS=*.key")
	for _, file := range []string{"docs/a.txt", "docs/b.key", "other.txt", s.Outside + "/notes"} {
		s.Write(file, "text of "+file)
	}
	s.Link("docs/link", "../other.txt")
	s.signed("reader", "", `import {readFile} from "node:fs/promises"; export default readFile`)
	s.Fails("apply_skill", named("reader", "docs/a.txt"), "required_permissions")
	s.put(
		"verified/reader/skill-manifest.json",
		fmt.Sprintf(`{"name": "reader", "required_permissions": {"file_system": {"read": ["docs", %q]}}}`, s.Outside),
	)
	s.sign("reader")
	testkit.Equal(t, s.OK("apply_skill", named("reader", "docs/a.txt")), "text of docs/a.txt")
	for path, words := range map[string]string{
		"docs/b.key":         "DENIED_PATHS",
		"other.txt":          "required_permissions",
		"docs/link":          "required_permissions",
		s.Outside + "/notes": "outside the allowed",
	} {
		s.Fails("apply_skill", named("reader", path), words)
	}
}

const getter = `export default async (url: string) =>
	(await (await fetch(url, {headers: {"X-Word": "hi"}})).json()).got`

func TestFetchKeepsToThePolicy(t *testing.T) {
	s := start(t)
	var visits atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		fmt.Fprint(w, `{"got": "it"}`)
	}))
	defer server.Close()
	s.signed("getter", `"allowed_domains": ["127.0.0.1", "*.invalid"]`, getter)
	s.Fails("apply_skill", named("getter", server.URL), "needs an entry of its own", "allow localhost:")
	s.Fails("apply_skill", named("getter", "https://site.invalid"), "needs the person's approval")
	listed := "ALLOWED_HOSTS=" + server.Listener.Addr().String()
	bridgetest.Start(
		s.World,
		listed,
		"NETWORK=false",
	).Fails(
		"apply_skill",
		named("getter", server.URL),
		"NETWORK=false",
	)
	testkit.Equal(t, visits.Load(), 0)
	testkit.Equal(t, bridgetest.Start(s.World, listed).OK("apply_skill", named("getter", server.URL)), "it")

	for _, protocolVersion := range []string{"2025-06-18", ""} {
		var asked []string
		person := bridgetest.Person(func(question string) (string, args) {
			asked = append(asked, question)
			return "decline", nil
		})
		b := bridgetest.Connect(s.World, bridgetest.Command(s.World, nil), protocolVersion, person.Option())
		b.Fails("apply_skill", named("getter", "https://v"+protocolVersion+".invalid"), "declined")
		testkit.Equal(t, len(asked), 1)
		testkit.Contains(t, asked[0], "Let the skill getter reach this host?")
	}
}

func TestFetchKeepsToTheManifest(t *testing.T) {
	s := start(t, "NETWORK=true")
	var strayed atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/away": other.URL, "/round": "/round", "/once": "/"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
		fmt.Fprintf(w, `{"got": %q}`, r.Method+" "+r.Header.Get("X-Word"))
	}))
	defer server.Close()
	s.signed(
		"getter",
		fmt.Sprintf(`"max_network_requests": 3, "allowed_domains": [%q]`, server.Listener.Addr()),
		getter,
	)
	testkit.Equal(t, s.OK("apply_skill", named("getter", server.URL+"/once")), "GET hi")
	for url, words := range map[string]string{
		other.URL:             "allowed_domains",
		server.URL + "/away":  "allowed_domains",
		server.URL + "/round": "all 3 of its requests",
		"file:///etc/hosts":   "allowed_domains",
	} {
		s.Fails("apply_skill", named("getter", url), words)
	}
	s.signed("offline", "", getter)
	s.Fails("apply_skill", named("offline", other.URL), "allowed_domains")

	// The examples: url-checker may reach any public host, and so not this one.
	for _, name := range []string{"url-checker", "json-formatter"} {
		testkit.Check(t, os.CopyFS(s.folder("verified/"+name), os.DirFS("../../examples/skills/"+name)))
		s.sign(name)
	}
	for _, url := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		testkit.Contains(t, s.OK("apply_skill", named("url-checker", url)), "is a private address")
	}
	testkit.Equal(t, strayed.Load(), 0)
	manifest := s.folder("verified/url-checker/skill-manifest.json")
	s.Write(manifest, strings.Replace(s.Read(manifest), `"*"`, `"127.0.0.1"`, 1))
	s.sign("url-checker")
	testkit.Contains(
		t,
		s.OK("apply_skill", named("url-checker", server.URL+"/once")),
		`"status": 200`,
		`"leadsTo": "`+server.URL+`/"`,
	)
	testkit.Equal(
		t,
		s.OK("apply_skill", named("json-formatter", "sort", `{"b":1,"a":[]}`, "1")),
		"{\n \"a\": [],\n \"b\": 1\n}",
	)
}
