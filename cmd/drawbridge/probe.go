package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/launch"
	"github.com/drawbridge-mcp/drawbridge/pkg/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// probe starts an entry as the client would, and prints what the bridge itself says that it may do.
func probe(cmd *cobra.Command, config *clients.Config, name string) error {
	const summaryTool = "list_allowed_directories"
	entry, err := config.Entry(name)
	if err != nil {
		return err
	}
	ctx, began := cmd.Context(), time.Now()
	err = useCommand(ctx, entry.DesktopCommand(ctx), func(session *launch.Session) error {
		tools, err := session.Tools(ctx)
		if err != nil {
			return err
		}
		cmd.Printf("%s answers: %d tools in %d ms\n", name, len(tools), time.Since(began).Milliseconds())
		if !slices.ContainsFunc(tools, func(tool launch.Tool) bool { return tool.Name == summaryTool }) {
			return nil
		}
		result, err := session.Call(ctx, summaryTool, nil)
		if err != nil {
			return err
		}
		if result.IsError {
			return errors.New(result.Text())
		}
		var summary policy.Summary
		err = result.Record(&summary)
		for _, folder := range summary.Folders {
			cmd.Printf("  %s (%s)\n", folder.Path, accessTo(folder, summary.ReadOnly))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s does not work as installed: %w", name, err)
	}
	return nil
}

func accessTo(folder policy.FolderSummary, writingOff bool) string {
	switch {
	case folder.Missing:
		return "missing"
	case folder.Writable:
		return "read and write"
	case writingOff:
		return "read-only; --write allows changes"
	}
	return "read-only"
}
