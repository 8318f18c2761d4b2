// Package doctor finds out why an MCP server does not show in a client, whoever wrote the server.
//
// Examine gives a Report, in which every fault has its fix. Repair makes the fixes that are safe.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

// The levels of an Item. A warning may be harmless; a fault keeps something from working.
const (
	OK      = "ok"
	Note    = "note"
	Warning = "warning"
	Fault   = "fault"
)

// An Item is one thing that was found.
type Item struct {
	Level string `json:"level"`
	// Code names the kind of thing, for programs.
	Code    string `json:"code"`
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	// Detail is what a server printed.
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix,omitempty"`
	// Repairable says that Repair makes the Fix.
	Repairable bool    `json:"repairable,omitempty"`
	Server     *Health `json:"server,omitempty"`
	// Usage has the entries of the state folder, largest first.
	Usage []Usage `json:"usage,omitempty"`

	repair func() error
	// isGuess marks what is dropped if the server answers all the same.
	isGuess bool
}

// Health is of a server that answered.
type Health struct {
	StartMillis int64 `json:"startMs"`
	Tools       int   `json:"tools"`
	ListBytes   int   `json:"toolListBytes"`
}

func fault(code, text, fix string) Item { return Item{Level: Fault, Code: code, Text: text, Fix: fix} }
func warning(code, text, fix string) Item {
	return Item{Level: Warning, Code: code, Text: text, Fix: fix}
}

func (i Item) repairedBy(repair func() error) Item {
	i.Repairable, i.repair = true, repair
	return i
}

// A Section is about one client, one config file or one topic.
type Section struct {
	Title string `json:"title"`
	Items []Item `json:"items"`
}

func (s *Section) add(level, code, subject, format string, args ...any) {
	s.Items = append(s.Items, Item{Level: level, Code: code, Subject: subject, Text: fmt.Sprintf(format, args...)})
}

func (s *Section) about(subject string, items ...Item) {
	for _, item := range items {
		item.Subject = subject
		s.Items = append(s.Items, item)
	}
}

// A Report holds none of the secrets in the entries.
type Report struct {
	Faults   int        `json:"faults"`
	Warnings int        `json:"warnings"`
	Repaired []string   `json:"repaired,omitempty"`
	Sections []*Section `json:"sections"`
}

// Options say what to examine.
type Options struct {
	Machine clients.Machine
	Clients []clients.Client
	// Only, if set, is examined in place of the clients.
	Only *clients.Place
	// Limit is how long a server has to list its tools. All start at once.
	Limit time.Duration
}

// places gives the files that are read, and for Claude Code the entries of the present project too.
func (o Options) places() (all []clients.Place) {
	if o.Only != nil {
		return []clients.Place{*o.Only}
	}
	for _, client := range o.Clients {
		if client == clients.Desktop {
			all = append(all, o.Machine.ToWrite(client)...)
			continue
		}
		for _, place := range o.Machine.Existing(client) {
			if all = append(all, place); client == clients.Code {
				place.Keys = []string{"projects", filepath.ToSlash(project()), "mcpServers"}
				all = append(all, place)
			}
		}
	}
	return all
}

// project gives the repository that the present folder is in, or else that folder.
func project() string {
	here, _ := os.Getwd()
	for folder := here; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if exists(filepath.Join(folder, ".git")) {
			return folder
		}
	}
	return here
}

// Examine starts every server, and changes no config. A program that calls it calls sandbox.Serve first in its main.
func Examine(ctx context.Context, o Options) Report {
	var all sync.WaitGroup
	var files []*file
	var servers []*server
	for _, place := range o.places() {
		f := readFile(o.Machine, place)
		files, servers = append(files, f), append(servers, f.servers...)
	}
	if shared := filepath.Join(
		project(),
		".mcp.json",
	); o.Only == nil && slices.Contains(o.Clients, clients.Code) &&
		exists(shared) {
		f := readFile(o.Machine, clients.PlaceAt(clients.Code, shared))
		f.onlyLook()
		files, servers = append(files, f), append(servers, f.servers...)
	}
	var report Report
	section := func(title string, fill func(*Section)) {
		s := &Section{Title: title}
		report.Sections = append(report.Sections, s)
		all.Go(func() { fill(s) })
	}
	if o.Only == nil {
		if slices.Contains(o.Clients, clients.Desktop) {
			listed, runnable := extensions(o.Machine)
			servers = append(servers, runnable...)
			section(clients.Desktop.Title, func(s *Section) { examineDesktop(ctx, o.Machine.DesktopHost(), s) })
			section(
				"Claude Desktop's extensions",
				func(s *Section) { s.Items = slices.Concat(listed, startAll(ctx, runnable, o.Limit)) },
			)
		}
		section("Other clients", func(s *Section) { examineOtherClients(ctx, o, s) })
	}
	for _, f := range files {
		if len(f.place.Keys) == 1 || f.servers != nil {
			section(f.title(), func(s *Section) { s.Items = slices.Concat(f.items, startAll(ctx, f.servers, o.Limit)) })
		}
	}
	section("Drawbridge", func(s *Section) { examineDrawbridge(ctx, s) })
	all.Wait()
	report.Sections = append(report.Sections, reach(o.Machine, servers))
	report.conclude(servers)
	return report
}

// maskersOf gives one for any text, and one for our own advice, which quotes arguments and never env.
func maskersOf(servers []*server) (mask, maskAdvice func(string) string) {
	var entries, commands []clients.Entry
	for _, s := range servers {
		entries, commands = append(
			entries,
			s.written,
			s.entry,
		), append(
			commands,
			clients.Entry{Command: s.entry.Command, Args: s.entry.Args},
		)
	}
	return clients.Masker(entries), clients.Masker(commands)
}

func (r *Report) conclude(servers []*server) {
	mask, maskAdvice := maskersOf(servers)
	r.Sections = slices.DeleteFunc(r.Sections, func(s *Section) bool { return len(s.Items) == 0 })
	for _, section := range r.Sections {
		for i := range section.Items {
			item := &section.Items[i]
			item.Text, item.Fix, item.Detail = mask(item.Text), maskAdvice(item.Fix), lastLines(mask(item.Detail))
			switch item.Level {
			case Fault:
				r.Faults++
			case Warning:
				r.Warnings++
			}
		}
	}
}

// Repair makes the safe fixes, after a backup of each file, and says what it did. It starts no server.
func Repair(o Options) (done []string, err error) {
	const mostRepairs = 1000
	for _, place := range o.places() {
		f := readFile(o.Machine, place)
		var made []string
		_, mask := maskersOf(f.servers)
		// One fix can uncover the next, so the checks run again after each.
		for range mostRepairs {
			items := slices.Clone(f.items)
			for _, s := range f.servers {
				items = append(items, s.items...)
			}
			i := slices.IndexFunc(items, func(item Item) bool { return item.Repairable })
			if i < 0 {
				break
			} else if err := items[i].repair(); err != nil {
				return done, err
			}
			made = append(made, strings.TrimPrefix(items[i].Subject+": "+mask(items[i].Fix), ": "))
			f.check()
		}
		if made == nil || f.flaw != nil { // a file that its client cannot read is the person's to mend first
			continue
		}
		_, backup, unsaved := f.config.Save()
		if err = errors.Join(err, unsaved); unsaved == nil {
			done = append(
				append(done, made...),
				strings.TrimSuffix("Saved "+place.Path+"; the old file is "+backup, "; the old file is "),
			)
		}
	}
	return done, err
}
