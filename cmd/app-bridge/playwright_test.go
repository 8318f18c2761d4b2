package main

import (
	"encoding/hex"
	"os/exec"
	"regexp"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/bench/controls"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// valuesIn decodes the result of the page's function values, wherever it is in a reply.
func valuesIn(t *testing.T, reply string) string {
	t.Helper()
	found := regexp.MustCompile(`values ([0-9a-f]+)`).FindStringSubmatch(reply)
	if found == nil {
		t.Fatalf("there are no values in %s", reply)
	}
	decoded, err := hex.DecodeString(found[1])
	testkit.Check(t, err)
	return string(decoded)
}

func TestChromiumHoldsTheSameValuesAsUnderPlaywright(t *testing.T) {
	program := testkit.HeavyProgram(t, "playwright-mcp", "@playwright/mcp from npm")
	ours := visit(t)
	ours.Write(controls.Upload, "a photo")
	cmd := exec.Command(program, "--cdp-endpoint", testkit.StartBrowser(t, "about:blank").URL)
	cmd.Dir = ours.Dir
	cmd.Env = ours.Env()
	peer := bridgetest.Connect(ours.World, cmd, "2025-06-18")

	ours.navigate(ours.url + "/controls")
	peer.OK("browser_navigate", args{"url": ours.url + "/controls"})
	ourSnapshot, peerSnapshot := ours.OK("app_snapshot", nil), peer.OK("browser_snapshot", args{})
	before := valuesIn(t, ours.eval("values()").Str)
	for _, step := range controls.Steps() {
		var ourReplies, peerReplies string
		for _, call := range step.Drawbridge {
			ourReplies += ours.OK(call.Tool, call.ArgumentsFor(ourSnapshot))
		}
		for _, call := range step.Playwright {
			peerReplies += peer.OK(call.Tool, call.ArgumentsFor(peerSnapshot))
		}
		if len(ourReplies) > len(peerReplies) {
			t.Errorf("the reply to the step %q is\n%s\nand Playwright's only\n%s", step.Name, ourReplies, peerReplies)
		}
		got := valuesIn(t, ours.eval("values()").Str)
		want := valuesIn(t, peer.OK("browser_evaluate", args{"function": "() => values()"}))
		if got != want {
			t.Fatalf("after the step %q the page holds\n%s\nand under Playwright\n%s", step.Name, got, want)
		}
		if got == before {
			t.Errorf("the step %q has changed nothing", step.Name)
		}
		before = got
	}
}
