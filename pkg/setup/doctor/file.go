package doctor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A file is one client's config, as far as it can be read, and what was found in it.
type file struct {
	machine  clients.Machine
	place    clients.Place
	launcher clients.Launcher
	// config is nil if the file cannot be read even tolerantly.
	config *clients.Config
	// loadErr is why the file's client cannot read it, or nil.
	loadErr error
	// disabled names the servers that Claude Code has turned off for the present project.
	disabled []string

	// items are the findings about the file as a whole. Each server has its own.
	items   []Item
	servers []*server
}

// readFile reads a config, and makes all the checks that need no server to be started.
func readFile(m clients.Machine, place clients.Place) *file {
	f := &file{machine: m, place: place, launcher: m.Launcher(place.Client)}
	f.config, f.loadErr = clients.LoadConfig(place)
	if f.loadErr != nil { // It may be possible to check its servers all the same.
		f.config, _ = clients.LoadConfig(place.Tolerantly())
	}
	if filepath.Base(place.Path) == ".mcp.json" {
		f.launcher.Dir = filepath.Dir(place.Path)
	}
	if f.config != nil && place.Client == clients.Code {
		project := gjson.Escape(filepath.ToSlash(projectFolder()))
		for _, name := range f.config.Whole().Get("projects." + project + ".disabledMcpServers").Array() {
			f.disabled = append(f.disabled, name.Str)
		}
	}
	f.check()
	return f
}

func (f *file) add(item Item) { f.items = append(f.items, item) }

// isProjectPart reports whether this is the part of Claude Code's config that is for one project, and not a whole file.
func (f *file) isProjectPart() bool { return len(f.place.Keys) > 1 }

// title returns the heading of the file's section.
func (f *file) title() string {
	if f.isProjectPart() {
		return f.place.Client.Title + ": its servers for " + f.place.Keys[1]
	}
	return f.place.Client.Title + ": " + f.place.Path
}

// distrust keeps everything in the file from being started or repaired. It is for a project's file, which may be a
// stranger's.
func (f *file) distrust() {
	for _, s := range f.servers {
		f.items = append(f.items, s.items...)
		s.items = nil
		s.startable = false
	}
	for i := range f.items {
		f.items[i].Repairable = false
	}
	if f.servers != nil {
		f.add(note("not-started", "its servers are started only by `drawbridge doctor --config "+f.place.Path+"`"))
	}
}

// check replaces the findings with those for the config as it now is in memory.
func (f *file) check() {
	f.items, f.servers = nil, nil
	if !f.isProjectPart() {
		f.checkSyntax()
		f.checkEncoding()
	}
	if f.config == nil {
		return
	}
	for _, name := range f.config.Names() {
		f.servers = append(f.servers, f.checkEntry(name))
	}
	f.checkSharedFolders()
	if !f.isProjectPart() {
		f.checkKeys()
		f.checkUnreadFiles()
	}
	if f.items == nil && f.servers == nil {
		f.add(note("no-servers", "it has no servers; `drawbridge install` adds the bridges"))
	}
}

// checkSyntax reports why the client cannot read the file, if it cannot.
func (f *file) checkSyntax() {
	const consequence = ", so none of its servers loads"
	if f.loadErr == nil {
		return
	}
	syntax, isSyntax := errors.AsType[*clients.SyntaxError](f.loadErr)
	switch {
	case !isSyntax && f.place.Client == clients.Codex:
		f.add(
			fault("unreadable", errors.Unwrap(f.loadErr).Error()+consequence, "make it a TOML file that you can read"),
		)
	case !isSyntax:
		fix := `make it a file that you can read, of the form {"` + f.place.Keys[0] + `": {"name": {"command": "…"}}}`
		f.add(fault("unreadable", errors.Unwrap(f.loadErr).Error()+consequence, fix))
	case syntax.IsDuplicateKey:
		text := fmt.Sprintf("at line %d, column %d, %s", syntax.Line, syntax.Column, syntax.Cause)
		f.add(fault("syntax", text, syntax.Fix))
	case f.config != nil && !f.config.HasComments(): // Only trailing commas are left as the cause.
		f.add(fault("syntax", syntax.Error()+consequence, syntax.Fix).repairedBy(func() error {
			f.config.DropTrailingCommas()
			f.loadErr = nil
			return nil
		}))
	default:
		f.add(fault("syntax", syntax.Error()+consequence, syntax.Fix))
	}
}

// checkEncoding reports a file that is not plain UTF-8. Only Desktop minds a byte order mark on UTF-8.
func (f *file) checkEncoding() {
	if f.config == nil || f.config.Encoding == textfile.UTF8 {
		return
	}
	text := "it is saved as " + f.config.Encoding.Name
	if f.config.Encoding.BOM == "\uFEFF" {
		if f.place.Client != clients.Desktop {
			return
		}
		text = "it starts with a byte order mark (BOM), which can make Desktop drop all its servers"
	}
	f.add(fault("encoding", text, "save it as UTF-8 with no BOM").repairedBy(func() error {
		f.config.Encoding = textfile.UTF8
		return nil
	}))
}

// checkKeys finds servers that are written where the client does not look, and the key that turns them all off.
func (f *file) checkKeys() {
	serversKey := f.place.Keys[0]
	whole := f.config.Whole()
	for key, value := range whole.ForEach {
		if key.Str == serversKey || !value.IsObject() {
			continue
		}
		if looksLikeServersKey(key.Str) && len(value.Map()) > 0 {
			text := fmt.Sprintf("%s does not read the key %q", f.place.Client.Title, key.Str)
			f.add(fault("wrong-key", text, fmt.Sprintf("put its servers under %q", serversKey)))
		} else if value.Get("command").Type == gjson.String {
			text := fmt.Sprintf("the entry %q is outside %q", key.Str, serversKey)
			f.add(fault("wrong-key", text, "move it inside; a brace probably closes too early"))
		}
	}
	if f.place.Client == clients.Desktop && whole.Get("features.isLocalDevMcpEnabled").Type == gjson.False {
		f.add(fault("servers-off",
			"features.isLocalDevMcpEnabled is false, which turns off every server in this file", "remove that key"))
	}
}

// looksLikeServersKey reports whether a key is a misspelling of the one for servers, or another client's key for them.
func looksLikeServersKey(key string) bool {
	bare := strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(key))
	return slices.Contains([]string{"mcpservers", "mcpserver", "servers", "mcp"}, bare)
}

// checkUnreadFiles finds servers in files that the person took for Desktop's config, and that Desktop does not read.
func (f *file) checkUnreadFiles() {
	if f.place.Client != clients.Desktop {
		return
	}
	for _, path := range f.lookalikes() {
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
		text := fmt.Sprintf("Desktop does not read %s, which has %s", path, strings.Join(lost, ", "))
		fix := "copy those entries into " + f.place.Path
		if f.servers != nil { // The person knows the right file, and may have removed these on purpose.
			f.add(warning("unread-file", text, fix))
			continue
		}
		f.add(fault("unread-file", text, fix).repairedBy(func() error { return copyEntries(f.config, other, lost) }))
	}
}

// lookalikes returns the files that a person may have edited in place of this one: those with an ending added by an
// editor, and, if this is Desktop's main config, its copies in folders that Desktop does not read.
func (f *file) lookalikes() []string {
	paths := []string{f.place.Path + ".txt", f.place.Path + ".json"}
	read := f.machine.ToWrite(clients.Desktop)
	if len(read) == 0 || read[0].Path != f.place.Path {
		return paths
	}
	for _, place := range f.machine.Existing(clients.Desktop) {
		if !slices.ContainsFunc(read, func(p clients.Place) bool { return p.Path == place.Path }) {
			paths = append(paths, place.Path)
		}
	}
	return paths
}

func copyEntries(to, from *clients.Config, names []string) error {
	var errs []error
	for _, name := range names {
		entry, err := from.Entry(name)
		errs = append(errs, err, to.SetEntry(name, entry))
	}
	return errors.Join(errs...)
}
