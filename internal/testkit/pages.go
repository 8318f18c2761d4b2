package testkit

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
)

// A Scenario is one run of a script that drives a page in Chromium, with the helpers in pages.cjs.
type Scenario struct {
	Script, Name string
	// Bridge, if set, is started by the script, which then shows its MCP App.
	Bridge *exec.Cmd
	// Helpers are what the script can have the test do, by name.
	Helpers map[string]func() string
	// Setup has further values for the script.
	Setup map[string]any
}

// RunScenario runs a scenario. With SCREENSHOTS set to a folder, its pictures are saved there.
func RunScenario(t testing.TB, s Scenario) {
	t.Helper()
	setup := map[string]any{
		"chromium": HeavyProgram(t, "chromium", "Chromium"), "scenario": s.Name, "pictures": os.Getenv("SCREENSHOTS"),
	}
	if os.Getenv("NODE_PATH") == "" {
		HeavyProgram(t, "playwright-core", "it and ext-apps as use_browser in .ci/tools does")
	}
	helper := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, s.Helpers[r.URL.Path[1:]]())
	}))
	defer helper.Close()
	setup["helper"] = helper.URL
	if s.Bridge != nil {
		setup["command"], setup["env"] = s.Bridge.Path, s.Bridge.Env
	}
	maps.Copy(setup, s.Setup)
	encoded, err := json.Marshal(setup)
	Check(t, err)
	if output, err := exec.CommandContext(t.Context(), "node", s.Script, string(encoded)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
