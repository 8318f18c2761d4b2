package install

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// show prints what apply would change, as a diff of each file.
func (p *plan) show(out io.Writer) {
	recorded, _ := os.ReadFile(p.settings.ConfigFile()) // A missing file shows as an empty one.
	planned, _ := p.newPolicy.Bytes()                   // The plan was made from these very bytes.
	showDiff(out, p.settings.ConfigFile(), string(recorded), string(planned))
	p.showDropped(out)
	for _, config := range p.configs {
		p.showConfig(out, config)
	}
	if p.hooks != nil {
		fmt.Fprintf(out, "\n%s gets the hook through which Desktop's notices arrive.\n", p.hooks.Path)
	}
}

func (p *plan) showDropped(out io.Writer) {
	for _, line := range p.dropped {
		fmt.Fprintln(out, "Dropped:", reply.Printable(line))
	}
}

// showConfig prints the entries of a client's config that change. It leaves out the others, which may hold secrets.
func (p *plan) showConfig(out io.Writer, config *clients.Config) {
	old, err := clients.LoadConfig(config.Place)
	if config == p.unsaved || err != nil {
		entries := maskedEntries(config, config.Names())
		fmt.Fprintf(out, "\nClaude Desktop was not found. A client's config would need:\n%s", entries)
		return
	}
	isUnchanged := func(name string) bool { return old.Raw(name).Raw == config.Raw(name).Raw }
	changed := slices.DeleteFunc(slices.Concat(old.Names(), config.Names()), isUnchanged)
	showDiff(out, config.Path, maskedEntries(old, changed), maskedEntries(config, changed))
}

func showDiff(out io.Writer, path, before, after string) {
	const maxDiffBytes = 1 << 20
	if before == after {
		fmt.Fprintf(out, "\n%s stays as it is.\n", path)
		return
	}
	fmt.Fprintf(out, "\n%s\n", strings.TrimSuffix(textfile.Diff(path, before, after, maxDiffBytes), "\n"))
}

// maskedEntries returns the text of a config that holds only the named entries, with their secrets masked. It returns
// "" if none of them starts a program.
func maskedEntries(config *clients.Config, names []string) string {
	excerpt := clients.NewConfig(config.Place)
	var entries []clients.Entry
	for _, name := range names {
		entry, err := config.Entry(name)
		if err != nil || entry.Command == "" {
			continue
		}
		if err := excerpt.SetEntry(name, entry); err == nil {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return ""
	}
	mask := clients.Masker(entries)
	return mask(string(excerpt.Bytes()))
}
