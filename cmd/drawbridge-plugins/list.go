package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/plugins"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// defineList defines `drawbridge plugins list`, which fails if a plugin has a problem.
func defineList(flags *bridge.Flags) bridge.Action {
	asJSON := flags.Bool("json", false, "print JSON")
	return func(env bridge.Env, _ []string) (err error) {
		host := plugins.Open(env, time.Minute)
		defer host.Close()
		statuses := host.Statuses(context.Background())
		if *asJSON {
			err = json.NewEncoder(os.Stdout).Encode(statuses)
		} else {
			printStatuses(statuses)
		}
		if slices.ContainsFunc(statuses, func(status plugins.Status) bool { return status.Problem != "" }) {
			return errors.New("a plugin does not work")
		}
		return err
	}
}

// printStatuses prints a line for each plugin, with its problem below it.
func printStatuses(statuses []plugins.Status) {
	if len(statuses) == 0 {
		fmt.Println("There is no plugin; `drawbridge plugins import` makes plugins of a client's servers.")
	}
	for _, status := range statuses {
		tools := cmp.Or(strings.Join(status.Tools, ", "), "no tools")
		fmt.Println(reply.Printable(fmt.Sprintf("%s (%s): %s", status.Name, status.Source, tools)))
		for line := range strings.Lines(status.Problem) {
			fmt.Println(" ", reply.Printable(strings.TrimSpace(line)))
		}
	}
}
