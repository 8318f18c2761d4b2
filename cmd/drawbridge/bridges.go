package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const bridgeSuffix = "-bridge"

// A program is one bridge's binary.
type program struct {
	name string // as its entry is named
	path string
}

func (p program) needsFolders() bool { return catalog.NeedsFolders(catalog.BridgeOf(p.name)) }

// binaryName takes a bridge's name with or without its suffix.
func binaryName(typed string) (string, error) {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(typed)), bridgeSuffix)
	if !slices.Contains(catalog.Names(), name) {
		return "", fmt.Errorf("there is no bridge %q; did you mean %q?", typed, spelling.Nearest(name, catalog.Names()))
	}
	return name + bridgeSuffix, nil
}

func findBridge(typed string) (program, error) {
	name, err := binaryName(typed)
	if err != nil {
		return program{}, err
	}
	return findProgram(name)
}

func findProgram(name string) (program, error) {
	path, err := policy.FindOwn(name, policy.Anywhere)
	return program{name, path}, err
}

// findBridges gives the named bridges, or all that are on this machine if none is named.
func findBridges(names []string) ([]program, error) {
	var found []program
	all := len(names) == 0 || len(names) == 1 && strings.EqualFold(names[0], "all")
	if all {
		names = catalog.Names()
	}
	for _, name := range names {
		p, err := findBridge(name)
		if err != nil && !all {
			return nil, err
		}
		if err == nil && !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	if len(found) == 0 {
		return nil, errors.New(
			"no bridge is beside this program or on PATH; they are built together with drawbridge, as the README shows",
		)
	}
	return found, nil
}

func completeBridges(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	found, _ := findBridges(nil)
	var names []cobra.Completion
	for _, p := range found {
		names = append(names, strings.TrimSuffix(p.name, bridgeSuffix))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// use starts a bridge for as long as do runs.
func (p program) use(ctx context.Context, do func(*client.Session) error, args ...string) error {
	// Not ctx: on Ctrl-C the bridge stops by itself, and does not cut a change short.
	return useCommand(ctx, exec.CommandContext(context.WithoutCancel(ctx), p.path, args...), do)
}

func useCommand(ctx context.Context, cmd *exec.Cmd, do func(*client.Session) error) error {
	session, err := client.Start(ctx, cmd, "")
	if err != nil {
		return err
	}
	defer session.Close()
	return do(session)
}
