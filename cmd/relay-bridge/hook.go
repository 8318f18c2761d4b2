package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func hook(flags *bridge.Flags) bridge.Action {
	flags.Func(
		"home",
		"DRAWBRIDGE_HOME, since a hook has no variables of its own",
		func(home string) error { return os.Setenv("DRAWBRIDGE_HOME", home) },
	)
	return func(env bridge.Env, _ []string) error {
		var event struct {
			Name string `json:"hook_event_name"`
			// Claude Code ignores a hook that keeps a turn going too often, and the notice would be lost.
			IsProlonged bool `json:"stop_hook_active"`
		}
		if err := json.NewDecoder(os.Stdin).Decode(&event); err != nil {
			return fmt.Errorf("standard input is not a hook's event: %w", err)
		} else if event.IsProlonged || strings.HasPrefix(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk-") { // as in a script's `claude -p`
			return nil
		}
		words, ids, err := relay.Open(env.Policy, env.Audit).Notices(context.Background())
		if words == "" {
			return err
		}
		if _, err := env.Audit.Append(
			audit.KindCall,
			"relay hook",
			map[string]any{"bridge": "relay", "triggers": ids, "outcome": "ok"},
		); err != nil {
			env.Log.Error("delivery not recorded", "error", err)
		}
		if event.Name == "Stop" {
			return json.NewEncoder(os.Stdout).Encode(map[string]string{"decision": "block", "reason": words})
		}
		_, err = fmt.Print(words)
		return err
	}
}
