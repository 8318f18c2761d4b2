// Package programs finds Drawbridge's own programs on this machine, by the names that a person types.
//
// Start with FindBridges.
package programs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Program is one of Drawbridge's executables.
type Program struct {
	// Name is the file's name without ".exe", such as "shell-bridge". A client's entry for it has the same name.
	Name string
	Path string
}

// Bridge returns the name of the bridge that the program serves, such as "shell", or "" if it serves none.
func (p Program) Bridge() string { return catalog.BridgeOf(p.Name) }

// NeedsFolders reports whether the program is a bridge that is of no use without an allowed folder.
func (p Program) NeedsFolders() bool { return catalog.NeedsFolders(p.Bridge()) }

// NameOf returns the name of a bridge's program. The bridge may be typed in any case, with or without its suffix.
func NameOf(typed string) (string, error) {
	bridge := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(typed)), catalog.Suffix)
	if !slices.Contains(catalog.Names(), bridge) {
		nearest := spelling.Nearest(bridge, catalog.Names())
		return "", fmt.Errorf("there is no bridge %q; did you mean %q?", typed, nearest)
	}
	return bridge + catalog.Suffix, nil
}

// MeansAll reports whether a list of bridges is the one word "all".
func MeansAll(typed []string) bool { return len(typed) == 1 && strings.EqualFold(typed[0], "all") }

// Find looks for the program with this exact name beside the running one, and then on PATH.
func Find(name string) (Program, error) {
	path, err := policy.FindOwn(name, policy.Anywhere)
	return Program{Name: name, Path: path}, err
}

// FindBridge returns the program of a bridge, whose name may be typed as NameOf takes it.
func FindBridge(typed string) (Program, error) {
	name, err := NameOf(typed)
	if err != nil {
		return Program{}, err
	}
	return Find(name)
}

// FindBridges returns the programs of the named bridges, each once, and fails if one is missing. With no name, or
// with "all", it returns those that are on this machine.
func FindBridges(typed []string) ([]Program, error) {
	all := len(typed) == 0 || MeansAll(typed)
	if all {
		typed = catalog.Names()
	}
	var found []Program
	for _, name := range typed {
		program, err := FindBridge(name)
		if err != nil && !all {
			return nil, err
		}
		if err == nil && !slices.Contains(found, program) {
			found = append(found, program)
		}
	}
	if len(found) == 0 {
		return nil, errors.New("no bridge is beside this program or on PATH; " +
			"they are built together with drawbridge, as the README shows")
	}
	return found, nil
}

// AvailableBridges returns the names of the bridges whose programs are on this machine.
func AvailableBridges() []string {
	found, _ := FindBridges(nil) // The only error is that there is none.
	var names []string
	for _, program := range found {
		names = append(names, program.Bridge())
	}
	return names
}

// Start starts a bridge with these arguments, and shakes hands with it. The caller must close the session.
func (p Program) Start(ctx context.Context, args []string) (*client.Session, error) {
	// Cancelling ctx must not kill it: on Ctrl-C the bridge stops by itself, and does not cut a change short.
	return client.Start(ctx, exec.CommandContext(context.WithoutCancel(ctx), p.Path, args...), "")
}
