package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

// hook defines the verb that prints Desktop's notices for an interactive Claude Code.
func hook(flags *bridge.Flags) bridge.Action {
	setHome := func(home string) error { return os.Setenv("DRAWBRIDGE_HOME", home) }
	flags.Func("home", "DRAWBRIDGE_HOME, since a hook has no variables of its own", setHome)
	return func(env bridge.Env, _ []string) error {
		var event hookEvent
		if err := json.NewDecoder(os.Stdin).Decode(&event); err != nil {
			return fmt.Errorf("standard input is not a hook's event: %w", err)
		}
		isScripted := strings.HasPrefix(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk-") // as under `claude -p`
		if event.IsProlonged || isScripted {
			return nil
		}
		notices, err := relay.Open(env.Policy, env.Audit).Notices(context.Background(), env.Log)
		if notices == "" {
			return err
		}
		if event.Name == "Stop" { // At the end of a turn, only a reason to go on reaches the model.
			return printJSON(map[string]string{"decision": "block", "reason": notices})
		}
		_, err = fmt.Print(notices)
		return err
	}
}

// A hookEvent is what Claude Code gives a hook on standard input.
type hookEvent struct {
	Name string `json:"hook_event_name"`
	// IsProlonged is set if a hook has already kept this turn going. Claude Code ignores a hook that does so too
	// often, and the notice would be lost.
	IsProlonged bool `json:"stop_hook_active"`
}
