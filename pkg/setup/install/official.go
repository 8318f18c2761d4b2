package install

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// An officialServer is a client's entry for the reference filesystem or memory server, which a bridge can replace.
type officialServer struct {
	// name is the entry's name in config.
	name   string
	config *clients.Config
	// folders are those that a filesystem server is given.
	folders []string
	// memoryFiles are those in which a memory server keeps its data.
	memoryFiles []string
}

// bridge returns the name of the bridge that replaces the server.
func (s officialServer) bridge() string {
	if s.memoryFiles != nil {
		return "memory"
	}
	return "filesystem"
}

// findOfficialServers returns the entries for reference servers that have folders or data to take over.
func findOfficialServers(configs []*clients.Config) []officialServer {
	var found []officialServer
	for _, config := range configs {
		for _, name := range config.Names() {
			entry, _ := config.Entry(name) // An entry that cannot be read is empty, and matches nothing.
			server := officialServer{
				name:        name,
				config:      config,
				folders:     entry.OfficialFolders(),
				memoryFiles: clients.ThisMachine().OfficialMemory(entry),
			}
			if len(server.folders)+len(server.memoryFiles) > 0 {
				found = append(found, server)
			}
		}
	}
	return found
}

// offerTakeOver returns the official servers whose folders or data the person wants to take over. It adds their
// folders, and the bridges that replace them, to the options.
func (d *dialogue) offerTakeOver(configs []*clients.Config, options *Options) []officialServer {
	var taken []officialServer
	for _, server := range findOfficialServers(configs) {
		holdings := strings.Join(slices.Concat(server.folders, server.memoryFiles), ", ")
		fmt.Fprintf(d.Out, "\n%s has the official %s server as %q, with %s.\n",
			server.config.Client.Title, server.bridge(), server.name, holdings)
		question := "Allow its folders?"
		if server.memoryFiles != nil {
			question = "Import what it remembers?"
		}
		if d.confirm(question, true) {
			options.Folders = append(options.Folders, server.folders...)
			options.Bridges = append(options.Bridges, server.bridge())
			taken = append(taken, server)
		}
	}
	return taken
}

// offerRemoval asks, for each server that one of the plan's bridges replaces, whether the plan is to remove its entry.
func (d *dialogue) offerRemoval(p *plan, taken []officialServer) {
	for _, server := range taken {
		question := "Remove the entry " + server.name + ", whose tools have the same names? Its files stay."
		if !includesBridge(p.bridges, server.bridge()) || !d.confirm(question, false) {
			continue
		}
		for _, config := range p.configs { // The plan has its own copy of each config.
			if config.Path == server.config.Path {
				config.RemoveEntry(server.name)
			}
		}
	}
}

// importMemories has the memory bridge import the data of the servers that were taken over.
func importMemories(terminal Terminal, taken []officialServer) error {
	for _, server := range taken {
		for _, file := range server.memoryFiles {
			memory, err := programs.FindBridge("memory")
			if err != nil {
				return err
			}
			cmd := exec.Command(memory.Path, "--verb", "import", file)
			cmd.Stdout, cmd.Stderr = terminal.Out, terminal.Err
			if err := cmd.Run(); err != nil { // The bridge has printed the reason.
				return errors.New(file + " could not be imported, so no config was changed")
			}
		}
	}
	return nil
}
