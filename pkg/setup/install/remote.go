package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Remote gives the clients entries that start the bridges elsewhere: location is ssh://user@host, docker:CONTAINER or
// wsl:DISTRO. The policy goes into each entry, since the config file here does not reach there. Nothing is written
// unless every bridge answers.
func Remote(ctx context.Context, out io.Writer, location string, options Options) error {
	via, err := clients.ParseVia(location)
	if err != nil {
		return err
	}
	configs, err := options.Target.Load(clients.ThisMachine().ToWrite, clients.Desktop)
	if err != nil {
		return err
	}
	if programs.MeansAll(options.Bridges) {
		options.Bridges = catalog.Names()
	}
	sample := clients.NewConfig(clients.PlaceAt(clients.Desktop, "")) // It is printed if nothing is saved.
	for _, bridge := range options.Bridges {
		program, err := programs.NameOf(bridge)
		if err != nil {
			return err
		}
		entry, err := checkedRemoteEntry(ctx, out, via, program, options)
		if err != nil {
			return err
		}
		for _, config := range append(slices.Clone(configs), sample) {
			if err := setRemoteEntry(config, via, program, entry); err != nil {
				return err
			}
		}
	}
	if options.DryRun || configs == nil {
		reason := "Claude Desktop was not found"
		if options.DryRun {
			reason = "Dry run: nothing is written"
		}
		fmt.Fprintf(out, "\n%s. A client's config would need:\n%s", reason, sample.Bytes())
		return nil
	}
	for _, config := range configs {
		if err := saveConfig(out, config); err != nil {
			return err
		}
	}
	AdviseRestart(ctx, out, includesDesktop(configs))
	return nil
}

// checkedRemoteEntry returns the entry that starts a bridge's program remotely, once the bridge has answered from it.
func checkedRemoteEntry(
	ctx context.Context, out io.Writer, via clients.Via, program string, options Options,
) (clients.Entry, error) {
	args, err := options.remoteArgs(program)
	if err != nil {
		return clients.Entry{}, err
	}
	launcher := clients.ThisMachine().Launcher(clients.Code) // It has this terminal's environment.
	command, err := findRemoteProgram(launcher, via, program)
	if err != nil {
		return clients.Entry{}, err
	}
	entry := via.Entry(append([]string{command}, args...)...)
	check := probe{name: program, entry: entry, launcher: launcher, requireFolders: true}
	return entry, check.run(ctx, out)
}

// remoteArgs returns the arguments that give a remote bridge its whole policy.
func (o Options) remoteArgs(program string) ([]string, error) {
	if len(o.Folders) == 0 && catalog.NeedsFolders(catalog.BridgeOf(program)) {
		return nil, errors.New("name the folders to allow, as they are spelt there")
	}
	for _, folder := range o.Folders {
		if !path.IsAbs(folder) && !strings.HasPrefix(folder+"/", "~/") {
			return nil, fmt.Errorf(
				"%q is not a full path; give each folder as it is spelt there, such as /srv/app or '~/app'", folder)
		}
	}
	write := o.Write != nil && *o.Write
	network, err := networkValue(cmp.Or(o.Network, policy.NetworkAsk))
	flags := []string{fmt.Sprintf("--read-only=%t", !write), fmt.Sprintf("--network=%v", network)}
	return append(flags, o.Folders...), err
}

// findScript prints the path of the program named by $0. No profile is read there, so the usual folder may not be on
// PATH. foundPath picks the path out of what it prints.
const findScript = `PATH=$PATH:$HOME/.local/bin; echo "found $(command -v "$0")"`

var foundPath = lazy.Regexp(`(?m)^found (/.*?)\r?$`)

// findRemoteProgram returns the command that starts one of Drawbridge's programs remotely, and checks that it starts.
func findRemoteProgram(launcher clients.Launcher, via clients.Via, program string) (string, error) {
	command := program // A container may have no shell, and then its own PATH must do.
	printed, _ := launcher.Command(via.Entry("sh", "-c", findScript, program)).Output()
	if found := foundPath().FindSubmatch(printed); found != nil {
		command = string(found[1])
	}
	output, err := launcher.Command(via.Entry(command, "--version")).CombinedOutput()
	if err == nil {
		return command, nil
	}
	problem := fmt.Sprintf("%s does not start in %s: %.500s", program, via.Name, strings.TrimSpace(string(output)))
	if !strings.Contains(string(output), program) { // The connection failed before the program was looked for.
		return "", errors.New(problem)
	}
	return "", fmt.Errorf("%s\n%s", problem, howToCopyPrograms(via))
}

// howToCopyPrograms returns the commands that put Drawbridge's programs in the remote place.
func howToCopyPrograms(via clients.Via) string {
	var command string
	switch via.Kind {
	case "ssh":
		command = fmt.Sprintf("ssh %[1]s mkdir -p .local/bin && scp bin/* %[1]s:.local/bin/", via.Name)
	case "wsl":
		command = "wsl.exe -d " + via.Name + " --exec sh -c 'mkdir -p ~/.local/bin && cp bin/* ~/.local/bin/'"
	default:
		command = via.Kind + " cp bin/. " + via.Name + ":/usr/local/bin/"
	}
	return "To put Drawbridge there, unpack the release archive for that system into bin/, or in a clone run\n" +
		"  CGO_ENABLED=0 GOOS=linux go build -tags gore2regex -o bin/ ./cmd/...\nand then\n  " + command
}

var unfitForEntryName = lazy.Regexp(`[^\w-]`)

// setRemoteEntry puts a remote bridge's entry in a config. It updates the entry for the same location if there is
// one. Otherwise the entry takes the program's name, or if that is taken, the name with the location after it.
func setRemoteEntry(config *clients.Config, via clients.Via, program string, entry clients.Entry) error {
	_, location := entry.RemoteBridge()
	longName := program + "-" + unfitForEntryName().ReplaceAllString(via.Name, "-")
	chosen := ""
	for _, name := range []string{longName, program} {
		old, err := config.Entry(name)
		_, oldLocation := old.RemoteBridge()
		if err == nil && oldLocation == location {
			chosen = name
			entry.Env, entry.Other = old.Env, old.Other
			break
		}
		if !config.Raw(name).Exists() {
			chosen = name
		}
	}
	if chosen == "" {
		return fmt.Errorf("%s was left as it is: its entries %s and %s start other programs; rename one first",
			config.Path, longName, program)
	}
	if config.Distro != "" && via.Kind != "wsl" {
		entry = entry.ThroughWSL(config.Distro)
	} else if needsEntryType(config.Client) {
		entry.Type = "stdio"
	}
	return config.SetEntry(chosen, entry)
}
