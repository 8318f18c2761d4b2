// Package install adds the bridges to the clients' config files, takes them out again, and records which folders
// they may use.
//
// Start with Install, which works out a whole plan before it writes anything. Interview gathers the same Options by
// asking, Remote installs bridges that run on another machine, and Uninstall removes the entries. Allow and Disallow
// change single folders of the policy. Each of them tells the person what it did through an io.Writer.
package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Options say what to install, and under which policy.
type Options struct {
	// Target is where the entries go. The default is Claude Desktop.
	Target clients.Target
	// Folders, as the person typed them, replace the allowed folders. If there is none, the recorded ones stay.
	Folders []string
	// Bridges holds names as the person typed them, or the one word "all".
	Bridges []string
	// Write is nil to leave the recorded setting as it is.
	Write *bool
	// Network is a value of NETWORK as the person typed it. If it is "", the recorded one stays, except that new
	// Folders do not inherit the whole network.
	Network string
	// Hosts replace the allowed hosts, unless they are nil.
	Hosts policy.Hosts
	// Gateway writes one entry for all the bridges and the plugins.
	Gateway bool
	// DryRun shows what would be written, and writes nothing.
	DryRun bool
}

// Install records the policy, gives each client an entry for each bridge, and checks that every entry starts.
func Install(ctx context.Context, out io.Writer, options Options) error {
	p, err := newPlan(options)
	if err != nil {
		return err
	}
	if options.DryRun {
		fmt.Fprintln(out, "Dry run: nothing is written.")
		p.show(out)
		return nil
	}
	if err := p.apply(ctx, out); err != nil {
		return err
	}
	fmt.Fprintln(out, "`drawbridge console` shows what the tools do, and takes it back.")
	if _, isWanted := p.missingModel(); isWanted {
		fmt.Fprintln(out, "Searches go by words alone. After `drawbridge model get` they understand other words too.")
	}
	if len(findOfficialServers(p.configs)) > 0 {
		fmt.Fprintln(out, "An official filesystem or memory server is set up too. "+
			"`drawbridge install` with no arguments offers to take it over.")
	}
	return nil
}

// policyChanges returns the settings that the person has stated, by their keys in the config file.
func (o Options) policyChanges() (map[string]any, error) {
	var folders []string
	for _, typed := range o.Folders {
		folder, err := existingFolder(typed)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	changes := map[string]any{}
	if len(folders) > 0 {
		changes["allowedPaths"] = folders
	}
	if o.Write != nil {
		changes["readOnly"] = !*o.Write
	}
	if o.Hosts != nil {
		changes["allowedHosts"] = []string(o.Hosts)
	}
	if recorded, _, _ := policy.UpdatedConfig(nil); o.Network == "" && recorded.Network && len(folders) > 0 {
		o.Network = policy.NetworkAsk
	}
	if o.Network == "" {
		return changes, nil
	}
	var err error
	changes["network"], err = networkValue(o.Network)
	return changes, err
}

// networkValue returns a value of NETWORK as the config file has it.
func networkValue(typed string) (any, error) {
	var s policy.Settings
	if err := s.SetNetwork(typed); err != nil {
		return nil, fmt.Errorf("--network: %w", err)
	}
	if s.AsksForHosts {
		return policy.NetworkAsk, nil
	}
	return s.Network, nil
}

// existingFolder returns the full path of a folder that the person typed, or an error if there is no such folder.
func existingFolder(typed string) (string, error) {
	folder, err := policy.TypedPath(typed)
	if err != nil {
		return "", err
	}
	return folder, checkIsFolder(folder)
}

func checkIsFolder(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s is not a folder", path)
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is not a folder; the folder that holds it is %s", path, filepath.Dir(path))
	}
	return nil
}
