// Package doctor finds out why an MCP server does not show in a client, whoever wrote the server.
//
// Start with Examine, which returns a Report in which every fault has its fix. Repair makes the fixes that are safe.
// The checks go from a config file (file.go) to each of its entries (entry.go), and then to the running server
// (start.go).
package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

// Options say what to examine.
type Options struct {
	Machine clients.Machine
	Clients []clients.Client
	// Only, if set, is the one file that is examined, in place of the clients.
	Only *clients.Place
	// Timeout is how long a server has to list its tools. All servers start at once.
	Timeout time.Duration
}

// Examine checks the configs, starts every server in them, and checks Drawbridge's own state. It changes no config.
// A program that calls it must call sandbox.Serve first in its main.
func Examine(ctx context.Context, o Options) Report {
	files := o.readFiles()
	var servers []*server
	for _, f := range files {
		servers = append(servers, f.servers...)
	}

	// The sections are filled at the same time, and keep the order in which they are begun.
	var sections []*Section
	var filling sync.WaitGroup
	begin := func(title string, fill func(*Section)) {
		section := &Section{Title: title}
		sections = append(sections, section)
		filling.Go(func() { fill(section) })
	}
	beginServers := func(title string, found []Item, toStart []*server) {
		begin(title, func(s *Section) { s.Items = slices.Concat(found, startAll(ctx, toStart, o.Timeout)) })
	}
	if o.includes(clients.Desktop) {
		found, extensions := examineExtensions(o.Machine)
		servers = append(servers, extensions...)
		begin(clients.Desktop.Title, func(s *Section) { examineDesktop(ctx, o.Machine.DesktopHost(), s) })
		beginServers("Claude Desktop's extensions", found, extensions)
	}
	if o.Only == nil {
		begin("Other clients", func(s *Section) { examineOtherClients(ctx, o, s) })
	}
	for _, f := range files {
		if !f.isProjectPart() || f.servers != nil {
			beginServers(f.title(), f.items, f.servers)
		}
	}
	begin("Drawbridge", func(s *Section) { examineDrawbridge(ctx, s) })
	filling.Wait()
	return newReport(append(sections, reachSection(o.Machine, servers)), servers)
}

// includes reports whether a client is examined as a whole.
func (o Options) includes(client clients.Client) bool {
	return o.Only == nil && slices.Contains(o.Clients, client)
}

// readFiles reads and checks each of the places, and for Claude Code also the present project's shared .mcp.json.
func (o Options) readFiles() []*file {
	var files []*file
	for _, place := range o.places() {
		files = append(files, readFile(o.Machine, place))
	}
	if shared := filepath.Join(projectFolder(), ".mcp.json"); o.includes(clients.Code) && ondisk.Exists(shared) {
		f := readFile(o.Machine, clients.PlaceAt(clients.Code, shared))
		f.distrust()
		files = append(files, f)
	}
	return files
}

// places returns the person's own config files that the clients read. Claude Code's is there twice: once for the
// servers of all projects, and once for those of the present project.
func (o Options) places() []clients.Place {
	if o.Only != nil {
		return []clients.Place{*o.Only}
	}
	var places []clients.Place
	for _, client := range o.Clients {
		if client == clients.Desktop {
			places = append(places, o.Machine.ToWrite(client)...)
			continue
		}
		for _, place := range o.Machine.Existing(client) {
			places = append(places, place)
			if client == clients.Code {
				place.Keys = []string{"projects", filepath.ToSlash(projectFolder()), "mcpServers"}
				places = append(places, place)
			}
		}
	}
	return places
}

// projectFolder returns the repository that the present folder is in, or else the present folder.
func projectFolder() string {
	here, _ := os.Getwd()
	for folder := here; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if ondisk.Exists(filepath.Join(folder, ".git")) {
			return folder
		}
	}
	return here
}
