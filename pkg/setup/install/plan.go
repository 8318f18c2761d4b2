package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A plan is all that an installation will write. It is worked out whole first, so that bad input changes nothing.
type plan struct {
	// changes are the settings that the person has stated, by their keys.
	changes map[string]any
	// oldPolicy is config.yaml as it is on the disk, and newPolicy as it will be saved.
	oldPolicy, newPolicy *policy.Config
	// settings are those of newPolicy.
	settings policy.Settings
	// dropped has a line for each thing that was allowed before and will no longer be.
	dropped []string

	bridges []programs.Program
	// asGateway serves them all through one entry.
	asGateway bool
	// configs are the clients' config files, with the new entries set and not yet saved.
	configs []*clients.Config
	// unsaved is the one of configs that is only printed, because Claude Desktop is not installed. It may be nil.
	unsaved *clients.Config
	// hooks is Claude Code's settings file with the relay's hook in it, or nil if Claude Code gets no relay.
	hooks *clients.Config
}

// newPlan works out an installation. It writes nothing and starts no bridge.
func newPlan(options Options) (*plan, error) {
	p := &plan{asGateway: options.Gateway}
	if err := p.planPolicy(options); err != nil {
		return nil, err
	}
	if err := p.findBridges(options.Bridges); err != nil {
		return nil, err
	}
	if err := p.checkCeiling(); err != nil {
		return nil, err
	}
	if err := p.loadConfigs(options.Target); err != nil {
		return nil, err
	}
	for _, config := range p.configs {
		if err := p.planConfig(config, options.Target); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// planPolicy works out the new config.yaml.
func (p *plan) planPolicy(options Options) (err error) {
	p.changes, err = options.policyChanges()
	if err != nil {
		return err
	}
	p.oldPolicy, err = policy.OpenConfig()
	if err != nil {
		return err
	}
	p.settings, p.newPolicy, err = policy.UpdatedConfig(p.changes)
	if err != nil {
		return err
	}
	p.noteDropped("", clients.Entry{}, clients.Entry{})
	return nil
}

// findBridges finds the programs to install, and refuses one that needs folders if the policy allows none.
func (p *plan) findBridges(names []string) (err error) {
	p.bridges, err = programs.FindBridges(names)
	if err != nil {
		return err
	}
	hasFolders := len(p.settings.AllowedPaths)+len(p.settings.ReadOnlyPaths) > 0
	if !hasFolders && slices.ContainsFunc(p.bridges, programs.Program.NeedsFolders) {
		return errors.New("name the folders to allow, as in `drawbridge install ~/projects`")
	}
	return nil
}

// checkCeiling refuses the named folders and bridges that the managed policy would make useless.
func (p *plan) checkCeiling() error {
	ceiling, err := policy.LoadCeiling()
	folders, _ := p.changes["allowedPaths"].([]string)
	for _, folder := range folders {
		err = cmp.Or(err, ceiling.CheckFolder(policy.RealPath(folder)))
	}
	for _, bridge := range p.bridges {
		err = cmp.Or(err, ceiling.CheckBridge(bridge.Bridge()))
	}
	return err
}

// loadConfigs reads the target's config files. For a Claude Desktop that is not installed, it adds an empty config.
func (p *plan) loadConfigs(target clients.Target) (err error) {
	machine := clients.ThisMachine()
	p.configs, err = target.Load(machine.ToWrite, clients.Desktop)
	if err != nil {
		return err
	}
	chosen, _, _ := target.Resolve(clients.Desktop) // Load has reported any error.
	if slices.Contains(chosen, clients.Desktop) && !machine.Has(clients.Desktop) {
		p.unsaved = clients.NewConfig(clients.PlaceAt(clients.Desktop, machine.UsualDesktopConfig()))
		p.configs = append(p.configs, p.unsaved)
	}
	return nil
}

// planConfig sets each bridge's entry in one client's config, with what the relay needs beside its entry.
func (p *plan) planConfig(config *clients.Config, target clients.Target) error {
	if err := p.setEntries(config); err != nil {
		return err
	}
	for _, bridge := range p.bridges {
		if bridge.Name == relayProgram && takesRelayHook(config, target) {
			hooks, err := hooksWithRelay(bridge, p.settings.Home)
			if err != nil {
				return err
			}
			p.hooks = hooks
		}
	}
	if config.Client == clients.Desktop && len(p.settings.JobBridges) == 0 {
		return limitJobBridges(config)
	}
	return nil
}

// setEntries sets the gateway's entry, or else one for each bridge.
func (p *plan) setEntries(config *clients.Config) error {
	if p.asGateway {
		return p.planGateway(config)
	}
	for _, bridge := range p.bridges {
		if err := p.setEntry(config, bridge); err != nil {
			return err
		}
	}
	return nil
}

// setEntry adds or updates a bridge's entry. It refuses to replace an entry that starts another program.
func (p *plan) setEntry(config *clients.Config, bridge programs.Program) error {
	entry, err := config.Entry(bridge.Name)
	if err != nil {
		return err
	}
	if config.Raw(bridge.Name).Exists() && entry.Program() != bridge.Name {
		return fmt.Errorf("%s was left as it is: its entry %q starts another program; rename that entry first",
			config.Path, bridge.Name)
	}
	updated := p.updatedEntry(config.Place, entry, bridge)
	p.noteDropped(bridge.Bridge(), entry, updated)
	return config.SetEntry(bridge.Name, updated)
}

// updatedEntry returns an entry that starts the bridge. It keeps what the person added to the old entry, unless that
// would override what they have just asked for.
func (p *plan) updatedEntry(place clients.Place, old clients.Entry, bridge programs.Program) clients.Entry {
	entry, _ := old.InsideWSL()
	entry.Args, entry.Env = policy.WithoutOverrides(entry.Args, entry.Env, p.changes)
	if bridge.Name == relayProgram && place.Client != clients.Desktop && entry.Env["RELAY_SIDE"] == "" {
		entry.Env["RELAY_SIDE"] = "code"
	}
	return placed(entry, bridge, place, p.settings.Home)
}

// placed returns an entry as it starts a program from a client's config. Its Env must not be nil.
func placed(entry clients.Entry, program programs.Program, place clients.Place, home string) clients.Entry {
	entry.Command = program.Path
	if needsEntryType(place.Client) {
		entry.Type = "stdio"
	}
	delete(entry.Env, "DRAWBRIDGE_HOME")
	if os.Getenv("DRAWBRIDGE_HOME") != "" { // The client would not pass the variable on.
		entry.Env["DRAWBRIDGE_HOME"] = home
	}
	if place.Distro != "" {
		return entry.ThroughWSL(place.Distro)
	}
	return entry
}

// needsEntryType reports whether a client's entries state their transport.
func needsEntryType(client clients.Client) bool {
	return client == clients.Code || client == clients.VSCode
}

// noteDropped notes what a bridge may do with the old policy and entry, and may not do with the new ones. With no
// bridge and empty entries, it compares the settings that all bridges share.
func (p *plan) noteDropped(bridge string, oldEntry, newEntry clients.Entry) {
	oldEntry, _ = oldEntry.InsideWSL()
	newEntry, _ = newEntry.InsideWSL()
	before, oldErr := p.oldPolicy.For(bridge, oldEntry.Args, oldEntry.Env)
	after, newErr := p.newPolicy.For(bridge, newEntry.Args, newEntry.Env)
	if oldErr != nil || newErr != nil {
		return // Wrong settings allow nothing, and the probe reports the new ones.
	}
	for _, line := range droppedAccess(before, after) {
		if !slices.Contains(p.dropped, line) {
			p.dropped = append(p.dropped, line)
		}
	}
}

// droppedAccess returns a line for each thing that before allows and after does not, with the way to get it back.
func droppedAccess(before, after *policy.Policy) []string {
	var lines []string
	for _, root := range before.Roots() {
		was, now := before.AccessTo(root.Path), after.AccessTo(root.Path)
		if now >= was {
			continue
		}
		lost := root.Given
		if now != policy.NoAccess {
			lost = "writing in " + root.Given
		}
		restore := policy.AllowCommand(root.Given, was == policy.WriteAccess)
		lines = append(lines, lost+" is no longer allowed; `"+restore+"` brings it back")
	}
	if before.Network && !after.Network {
		lines = append(lines, "commands no longer reach the whole network; --network keeps that")
	}
	return lines
}
