package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The tools in which a bridge says what it may do.
const (
	foldersTool = "list_allowed_directories"
	fenceTool   = "get_current_directory"
)

// A probe starts a bridge from its entry, as a client would, to check that it works.
type probe struct {
	name     string
	entry    clients.Entry
	launcher clients.Launcher
	// requireFolders makes a missing folder an error. It is for a remote bridge, whose folders cannot be seen here.
	requireFolders bool
}

// run starts the bridge, and prints what the bridge itself says that it may do.
func (p probe) run(ctx context.Context, out io.Writer) error {
	if err := p.startAndAsk(ctx, out); err != nil {
		return fmt.Errorf("%s does not work as installed: %w", p.name, err)
	}
	return nil
}

func (p probe) startAndAsk(ctx context.Context, out io.Writer) error {
	began := time.Now()
	session, err := client.Start(ctx, p.launcher.Command(p.entry), "")
	if err != nil {
		return err
	}
	defer session.Close()
	tools, err := session.Tools(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s answers: %d tools in %d ms\n", p.name, len(tools), time.Since(began).Milliseconds())
	for _, tool := range tools {
		if tool.Name == foldersTool || tool.Name == fenceTool {
			return p.showAccess(ctx, out, session, tool.Name)
		}
	}
	return nil
}

// showAccess calls foldersTool or fenceTool, and prints its answer.
func (p probe) showAccess(ctx context.Context, out io.Writer, session *client.Session, tool string) error {
	result, err := session.Call(ctx, tool, nil)
	if err != nil {
		return err
	}
	if result.IsError {
		return errors.New(result.Text())
	}
	missing := gjson.GetBytes(result.RawStructuredContent, "folders.#(missing==true).path")
	if p.requireFolders && missing.Exists() {
		return fmt.Errorf("%s is not a folder there", missing.Str)
	}
	if err := showFolders(out, result); err != nil {
		return err
	}
	if tool == fenceTool {
		return showFence(out, result)
	}
	return nil
}

// showFolders prints each folder in a bridge's answer, with the access that the bridge has to it.
func showFolders(out io.Writer, result client.Result) error {
	var summary policy.Summary
	if err := result.Record(&summary); err != nil {
		return err
	}
	for _, folder := range summary.Folders {
		access := folder.Access()
		if summary.ReadOnly && !folder.Missing {
			access += "; --write allows changes"
		}
		fmt.Fprintf(out, "  %s (%s)\n", folder.Path, access)
	}
	return nil
}

// showFence prints the sandbox and the network access in the shell bridge's answer.
func showFence(out io.Writer, result client.Result) error {
	var fence struct {
		Sandbox      string       `json:"sandbox"`
		Note         string       `json:"note"`
		Network      bool         `json:"network"`
		AsksForHosts bool         `json:"asksForHosts"`
		AllowedHosts policy.Hosts `json:"allowedHosts"`
	}
	if err := result.Record(&fence); err != nil {
		return err
	}
	network := "commands have " + policy.Reach{
		Network:      fence.Network,
		AsksForHosts: fence.AsksForHosts,
		Hosts:        fence.AllowedHosts,
	}.NetworkText()
	if !fence.Network && !fence.AsksForHosts {
		network += "; with --network=ask you are asked about each host"
	}
	fmt.Fprintf(out, "  sandbox: %s; %s\n", fence.Sandbox, network)
	if fence.Note != "" {
		fmt.Fprintln(out, " ", fence.Note)
	}
	fmt.Fprintln(out, "  `drawbridge undo` takes back what a command changed in the allowed folders.")
	return nil
}
