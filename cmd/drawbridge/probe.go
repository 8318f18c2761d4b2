package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// probe starts an entry as the client would, and prints what the bridge itself says that it may do.
func probe(cmd *cobra.Command, config *clients.Config, name string) error {
	entry, err := config.Entry(name)
	if err != nil {
		return err
	}
	if config.Distro != "" {
		entry, _ = entry.InsideWSL()
	}
	return probeEntry(cmd, clients.ThisMachine().Launcher(clients.Desktop), entry, name, false)
}

// probeEntry can insist on the folders, for where they could not be checked before.
func probeEntry(
	cmd *cobra.Command,
	launcher clients.Launcher,
	entry clients.Entry,
	name string,
	needsFolders bool,
) error {
	ctx, began := cmd.Context(), time.Now()
	err := useCommand(ctx, launcher.Command(entry), func(session *client.Session) error {
		tools, err := session.Tools(ctx)
		if err != nil {
			return err
		}
		cmd.Printf("%s answers: %d tools in %d ms\n", name, len(tools), time.Since(began).Milliseconds())
		for _, tool := range tools {
			if show := selfReports[tool.Name]; show != nil {
				result, err := session.Call(ctx, tool.Name, nil)
				if err == nil && result.IsError {
					err = errors.New(result.Text())
				}
				if err != nil {
					return err
				}
				if missing := gjson.GetBytes(
					result.RawStructuredContent,
					"folders.#(missing==true).path",
				); needsFolders &&
					missing.Exists() {
					return fmt.Errorf("%s is not a folder there", missing.Str)
				}
				return show(cmd, result)
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s does not work as installed: %w", name, err)
	}
	return nil
}

// selfReports print the answers of the tools in which a bridge says what it may do.
var selfReports = map[string]func(*cobra.Command, client.Result) error{
	"list_allowed_directories": showFolders,
	"get_current_directory":    showFence,
}

func showFolders(cmd *cobra.Command, result client.Result) error {
	var summary policy.Summary
	err := result.Record(&summary)
	for _, folder := range summary.Folders {
		cmd.Printf("  %s (%s)\n", folder.Path, accessTo(folder, summary.ReadOnly))
	}
	return err
}

func showFence(cmd *cobra.Command, result client.Result) error {
	var fence struct {
		Sandbox, Note string
		Network       bool
	}
	if err := errors.Join(showFolders(cmd, result), result.Record(&fence)); err != nil {
		return err
	}
	cmd.Printf(
		"  sandbox: %s; %s\n",
		fence.Sandbox,
		map[bool]string{true: "commands can reach the network", false: "no network; --network allows it"}[fence.Network],
	)
	if fence.Note != "" {
		cmd.Println(" ", fence.Note)
	}
	cmd.Println("  What commands change cannot be undone: `drawbridge undo` covers only the file tools.")
	return nil
}

func accessTo(folder policy.FolderSummary, writingOff bool) string {
	if writingOff && !folder.Missing {
		return folder.Access() + "; --write allows changes"
	}
	return folder.Access()
}
