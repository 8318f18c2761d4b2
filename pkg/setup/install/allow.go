package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A Change names folders and hosts whose access is to change, while the rest of the policy stays.
type Change struct {
	// Names are as the person typed them.
	Names []string
	// Access is what Allow gives the folders, or what Disallow leaves them.
	Access policy.Access
	// Client is who makes the change, for the audit chain.
	Client string
	// GatewayArgs takes the arguments after `drawbridge serve` in a client's entry, and returns those that the gateway
	// passes to its bridges. It is needed to tell whether such an entry overrides the change, and must be set.
	GatewayArgs func(serveArgs []string) []string
}

// Allow gives the bridges access to further folders and hosts, and reports what the access to each then is. It changes
// nothing unless every folder exists and the change is on the audit chain.
func Allow(ctx context.Context, out io.Writer, change Change) error {
	ceiling, err := policy.LoadCeiling()
	if err != nil {
		return err
	}
	return change.apply(ctx, out, policyEdit{
		name:         "allow",
		mustBeLogged: true,
		editHost: func(config *policy.Config, entry string) error {
			return cmp.Or(ceiling.CheckHost(entry), config.AllowHost(entry))
		},
		editFolder: func(config *policy.Config, folder string) error {
			if err := cmp.Or(checkIsFolder(folder), ceiling.CheckFolder(policy.RealPath(folder))); err != nil {
				return err
			}
			return config.Allow(folder, change.Access)
		},
	})
}

// Disallow takes access to folders and hosts away, and reports what is left of it. It works even if the audit
// chain is broken, since the person can always take access away.
func Disallow(ctx context.Context, out io.Writer, change Change) error {
	return change.apply(ctx, out, policyEdit{
		name:     "disallow",
		editHost: (*policy.Config).DisallowHost,
		editFolder: func(config *policy.Config, folder string) error {
			return config.Disallow(folder, change.Access)
		},
	})
}

// A policyEdit is what sets Allow and Disallow apart.
type policyEdit struct {
	// name is recorded on the audit chain.
	name string
	// mustBeLogged refuses the edit if it cannot be put on the audit chain.
	mustBeLogged bool
	editFolder   func(config *policy.Config, folder string) error
	editHost     func(config *policy.Config, entry string) error
}

// apply edits each folder and host under a lock, and saves the config file only if all the edits succeed.
func (c Change) apply(ctx context.Context, out io.Writer, edit policyEdit) error {
	if sandbox.InCommand() {
		return sandbox.ErrOnlyForThePerson
	}
	lock, err := policy.LockConfig(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()

	config, err := policy.OpenConfig()
	if err != nil {
		return err
	}
	before, err := config.Shared()
	if err != nil {
		return err
	}
	folders, hosts, err := edit.editAll(config, before, c.Names)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	after, err := config.Shared()
	if err != nil {
		return err
	}
	if !before.Covers(after) || !after.Covers(before) || !slices.Equal(before.AllowedHosts, after.AllowedHosts) {
		if err := edit.save(config, after, c.Client, folders, hosts); err != nil {
			return err
		}
	}

	entries := entriesThatUseFolders(c.GatewayArgs)
	for _, folder := range folders {
		reportAccess(out, before, after, folder)
		reportOverrides(out, config, entries, func(p *policy.Policy) string { return p.AccessTo(folder).String() })
	}
	for _, host := range hosts {
		reportChange(out, host, reachOf(before, host), reachOf(after, host))
		reportOverrides(out, config, entries, func(p *policy.Policy) string { return reachOf(p, host) })
	}
	if before.WritesNothing() && !after.WritesNothing() {
		fmt.Fprintln(out, "The tools that write are now listed. "+
			"Claude Desktop reads that list only when it starts, so restart it once.")
	}
	return nil
}

// editAll edits the config for each typed name, and returns the folders' full paths and the hosts' entries.
func (e policyEdit) editAll(
	config *policy.Config,
	p *policy.Policy,
	names []string,
) (folders, hosts []string, err error) {
	for _, name := range names {
		folder, err := policy.TypedPath(name)
		if isHost(p, name, folder) { // On Windows, a name with a port is no valid folder.
			var entry string
			if entry, err = policy.ParseHostEntry(name); err == nil {
				hosts, err = append(hosts, entry), e.editHost(config, entry)
			}
		} else if err == nil {
			folders, err = append(folders, folder), e.editFolder(config, folder)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return folders, hosts, nil
}

// isHost reports whether a typed name is meant as a host. asPath is what it would be as a folder, and that meaning
// wins if there is such a thing. A single word is a misspelt folder more often than a host, so a host like that needs
// its port.
func isHost(p *policy.Policy, name, asPath string) bool {
	if strings.Contains(name, "://") {
		return true
	}
	isListed := slices.ContainsFunc(p.Roots(), func(root policy.Root) bool { return root.Given == asPath })
	looksLikeOne := strings.ContainsAny(name, ".:*") || strings.EqualFold(name, policy.Localhost)
	return looksLikeOne && !strings.ContainsAny(name, `/\~ `) && name[0] != '.' && !isListed && !ondisk.Exists(asPath)
}

// reachOf says in words whether commands reach what an entry names.
func reachOf(p *policy.Policy, entry string) string {
	switch {
	case p.Network:
		return "allowed, like all hosts, since NETWORK is true"
	case !p.AsksForHosts && p.AllowedHosts.Holds(entry):
		return "listed, but not reached while NETWORK is false; `" + policy.CommandLine(
			"install",
			"--network=ask",
		) + "` changes that"
	case p.Hosts().Holds(entry):
		return "allowed"
	}
	return "not allowed"
}

// save puts the new access on the audit chain, and then in force.
func (e policyEdit) save(config *policy.Config, after *policy.Policy, client string, folders, hosts []string) error {
	access := map[string]string{}
	for _, folder := range folders {
		access[folder] = after.AccessTo(folder).String()
	}
	for _, host := range hosts {
		access[host] = reachOf(after, host)
	}
	log := audit.Open(after.Home)
	_, err := log.Append(audit.KindCall, e.name, map[string]any{"client": client, "args": access})
	if err == nil {
		err = log.Sync()
	}
	if err != nil && e.mustBeLogged {
		return fmt.Errorf("nothing was changed, because every change must be on record: %w", err)
	}
	return config.Save()
}

// reportAccess prints a folder's old and new access, and each other allowed folder that lost access with it.
func reportAccess(out io.Writer, before, after *policy.Policy, folder string) {
	shown := reply.OneLine(folder)
	if target := policy.RealPath(folder); target != folder {
		shown += " (a link to " + reply.OneLine(target) + ")"
	}
	reportChange(out, shown, before.AccessTo(folder).String(), after.AccessTo(folder).String())
	for _, root := range before.Roots() {
		if root.Given != folder && after.AccessTo(root.Path) < before.AccessTo(root.Path) {
			fmt.Fprintf(out, "  %s: %s\n", reply.OneLine(root.Given), after.AccessTo(root.Path))
		}
	}
}

func reportChange(out io.Writer, subject, was, now string) {
	if was == now {
		fmt.Fprintf(out, "%s: %s, as before\n", subject, now)
	} else {
		fmt.Fprintf(out, "%s: %s (was: %s)\n", subject, now, was)
	}
}
