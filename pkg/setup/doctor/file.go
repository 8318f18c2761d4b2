package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A file is one config, as far as it can be read.
type file struct {
	machine  clients.Machine
	place    clients.Place
	launcher clients.Launcher
	config   *clients.Config // nil if it cannot be read at all
	// flaw is why its client cannot read it.
	flaw error
	// disabled are turned off for the present project.
	disabled []string

	items   []Item
	servers []*server
}

func readFile(m clients.Machine, place clients.Place) *file {
	f := &file{machine: m, place: place, launcher: m.Launcher(place.Client)}
	if f.config, f.flaw = clients.LoadConfig(place); f.flaw != nil { // its servers can be checked all the same
		f.config, _ = clients.LoadConfig(place.Tolerantly())
	}
	if filepath.Base(place.Path) == ".mcp.json" {
		f.launcher.Dir = filepath.Dir(place.Path)
	}
	if f.config != nil && place.Client == clients.Code {
		for _, name := range f.config.Whole().Get("projects." + gjson.Escape(filepath.ToSlash(project())) + ".disabledMcpServers").Array() {
			f.disabled = append(f.disabled, name.Str)
		}
	}
	f.check()
	return f
}

// onlyLook is for a project's file, which may be a stranger's: nothing in it is started or repaired.
func (f *file) onlyLook() {
	for _, s := range f.servers {
		f.items = append(f.items, s.items...)
		s.items, s.startable = nil, false
	}
	for i := range f.items {
		f.items[i].Repairable = false
	}
	if f.servers != nil {
		f.items = append(
			f.items,
			Item{
				Level: Note,
				Code:  "not-started",
				Text:  "its servers are started only by `drawbridge doctor --config " + f.place.Path + "`",
			},
		)
	}
}

func (f *file) title() string {
	if len(f.place.Keys) > 1 {
		return f.place.Client.Title + ": its servers for " + f.place.Keys[1]
	}
	return f.place.Client.Title + ": " + f.place.Path
}

func (f *file) check() {
	f.items, f.servers = nil, nil
	if len(f.place.Keys) == 1 {
		f.checkForm()
	}
	if f.config == nil {
		return
	}
	for _, name := range f.config.Names() {
		f.servers = append(f.servers, f.checkEntry(name))
	}
	if len(f.place.Keys) == 1 {
		f.checkKeys()
		f.checkUnread()
	}
	if f.items == nil && f.servers == nil {
		f.items = []Item{
			{Level: Note, Code: "no-servers", Text: "it has no servers; `drawbridge install` adds the bridges"},
		}
	}
}

func (f *file) checkForm() {
	const loses = ", so none of its servers loads"
	if syntax, is := errors.AsType[*clients.SyntaxError](f.flaw); is && syntax.IsRepeat {
		f.items = append(
			f.items,
			fault(
				"syntax",
				fmt.Sprintf("at line %d, column %d, %s", syntax.Line, syntax.Column, syntax.Cause),
				syntax.Cure,
			),
		)
	} else if is {
		item := fault("syntax", syntax.Error()+loses, syntax.Cure)
		if f.config != nil && !f.config.HasComments() {
			item = item.repairedBy(func() error { f.config.DropTrailingCommas(); f.flaw = nil; return nil })
		}
		f.items = append(f.items, item)
	} else if f.flaw != nil {
		f.items = append(
			f.items,
			fault(
				"unreadable",
				errors.Unwrap(f.flaw).Error()+loses,
				`make it a file that you can read, of the form {"`+f.place.Keys[0]+`": {"name": {"command": "…"}}}`,
			),
		)
	}
	if f.config == nil || f.config.Encoding == textfile.UTF8 ||
		f.place.Client != clients.Desktop && f.config.Encoding.BOM == "\uFEFF" {
		return
	}
	what := "it is saved as " + f.config.Encoding.Name
	if f.config.Encoding.BOM == "\uFEFF" {
		what = "it starts with a byte order mark (BOM), which can make Desktop drop all its servers"
	}
	f.items = append(
		f.items,
		fault(
			"encoding",
			what,
			"save it as UTF-8 with no BOM",
		).repairedBy(
			func() error { f.config.Encoding = textfile.UTF8; return nil },
		),
	)
}

// checkKeys finds servers that are written where the client does not look.
func (f *file) checkKeys() {
	key, whole := f.place.Keys[0], f.config.Whole()
	bare := strings.NewReplacer("_", "", "-", "", " ", "")
	for name, value := range whole.ForEach {
		switch {
		case name.Str == key || !value.IsObject():
		case slices.Contains([]string{"mcpservers", "mcpserver", "servers", "mcp"}, strings.ToLower(bare.Replace(name.Str))) && len(value.Map()) > 0:
			f.items = append(
				f.items,
				fault(
					"wrong-key",
					fmt.Sprintf("%s does not read the key %q", f.place.Client.Title, name.Str),
					fmt.Sprintf("put its servers under %q", key),
				),
			)
		case value.Get("command").Type == gjson.String:
			f.items = append(
				f.items,
				fault(
					"wrong-key",
					fmt.Sprintf("the entry %q is outside %q", name.Str, key),
					"move it inside; a brace probably closes too early",
				),
			)
		}
	}
	if f.place.Client == clients.Desktop && whole.Get("features.isLocalDevMcpEnabled").Type == gjson.False {
		f.items = append(
			f.items,
			fault(
				"servers-off",
				"features.isLocalDevMcpEnabled is false, which turns off every server in this file",
				"remove that key",
			),
		)
	}
}

// checkUnread finds servers in a file that the person took for this one.
func (f *file) checkUnread() {
	if f.place.Client != clients.Desktop {
		return
	}
	others, read := []string{f.place.Path + ".txt", f.place.Path + ".json"}, f.machine.ToWrite(clients.Desktop)
	isRead := func(path string) bool {
		return slices.ContainsFunc(read, func(p clients.Place) bool { return p.Path == path })
	}
	for _, place := range f.machine.Existing(clients.Desktop) {
		if isRead(f.place.Path) && f.place.Path == read[0].Path && !isRead(place.Path) {
			others = append(others, place.Path)
		}
	}
	for _, path := range others {
		place := f.place.Tolerantly()
		place.Path = path
		other, err := clients.LoadConfig(place)
		if err != nil {
			continue
		}
		lost := slices.DeleteFunc(other.Names(), func(name string) bool { return f.config.Raw(name).Exists() })
		if len(lost) == 0 {
			continue
		}
		item := warning(
			"unread-file",
			fmt.Sprintf("Desktop does not read %s, which has %s", path, strings.Join(lost, ", ")),
			"copy those entries into "+f.place.Path,
		)
		if f.servers == nil { // otherwise they may have been removed on purpose
			item = item.repairedBy(func() (err error) {
				for _, name := range lost {
					entry, unread := other.Entry(name)
					err = errors.Join(err, unread, f.config.SetEntry(name, entry))
				}
				return err
			})
			item.Level = Fault
		}
		f.items = append(f.items, item)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
