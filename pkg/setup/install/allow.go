package install

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A FolderChange names folders whose access is to change, while the rest of the policy stays.
type FolderChange struct {
	// Folders are as the person typed them.
	Folders []string
	// Access is what Allow gives, or what Disallow leaves.
	Access policy.Access
	// GatewayArgs takes the arguments after `drawbridge serve` in a client's entry, and returns those that the gateway
	// passes to its bridges. It is needed to tell whether such an entry overrides the change, and must be set.
	GatewayArgs func(serveArgs []string) []string
}

// Allow gives the bridges access to further folders, and reports what each folder's access then is. It changes
// nothing unless every folder exists and the change is on the audit chain.
func Allow(ctx context.Context, out io.Writer, change FolderChange) error {
	return change.apply(ctx, out, policyEdit{
		name:         "allow",
		mustBeLogged: true,
		editFolder: func(config *policy.Config, folder string) error {
			if err := checkIsFolder(folder); err != nil {
				return err
			}
			return config.Allow(folder, change.Access)
		},
	})
}

// Disallow takes access to folders away, and reports what each folder's access then is. It works even if the audit
// chain is broken, since the person can always take access away.
func Disallow(ctx context.Context, out io.Writer, change FolderChange) error {
	return change.apply(ctx, out, policyEdit{
		name: "disallow",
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
}

// apply edits each folder under a lock, and saves the config file only if all the edits succeed.
func (c FolderChange) apply(ctx context.Context, out io.Writer, edit policyEdit) error {
	if sandbox.InCommand() {
		return sandbox.ErrOnlyForThePerson
	}
	home, err := policy.Home()
	if err != nil {
		return err
	}
	lock := statefile.NewLock(filepath.Join(home, "config.lock"))
	if err := lock.Acquire(ctx); err != nil {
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
	folders, err := edit.editAll(config, c.Folders)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	after, err := config.Shared()
	if err != nil {
		return err
	}
	if isSame := before.Covers(after) && after.Covers(before); !isSame {
		if err := edit.save(config, after, folders); err != nil {
			return err
		}
	}

	entries := entriesThatUseFolders(c.GatewayArgs)
	for _, folder := range folders {
		reportAccess(out, before, after, folder)
		reportOverrides(out, config, entries, folder, after.AccessTo(folder))
	}
	if before.WritesNothing() && !after.WritesNothing() {
		fmt.Fprintln(out, "The tools that write are now listed. "+
			"Claude Desktop reads that list only when it starts, so restart it once.")
	}
	return nil
}

// editAll edits the config for each typed folder, and returns the folders' full paths.
func (e policyEdit) editAll(config *policy.Config, typed []string) ([]string, error) {
	var folders []string
	for _, path := range typed {
		folder, err := policy.TypedPath(path)
		if err != nil {
			return nil, err
		}
		if err := e.editFolder(config, folder); err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// save puts the folders' new access on the audit chain, and then in force.
func (e policyEdit) save(config *policy.Config, after *policy.Policy, folders []string) error {
	access := map[string]string{}
	for _, folder := range folders {
		access[folder] = after.AccessTo(folder).String()
	}
	log := audit.Open(after.Home)
	_, err := log.Append(audit.KindCall, e.name, map[string]any{"client": "terminal", "args": access})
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
	was, now := before.AccessTo(folder), after.AccessTo(folder)
	if was == now {
		fmt.Fprintf(out, "%s: %s, as before\n", shown, now)
	} else {
		fmt.Fprintf(out, "%s: %s (was: %s)\n", shown, now, was)
	}
	for _, root := range before.Roots() {
		if root.Given != folder && after.AccessTo(root.Path) < before.AccessTo(root.Path) {
			fmt.Fprintf(out, "  %s: %s\n", reply.OneLine(root.Given), after.AccessTo(root.Path))
		}
	}
}
