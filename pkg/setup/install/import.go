package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// ImportOptions say which of a client's servers become plugins.
type ImportOptions struct {
	// Target is where the servers are. The default is Claude Desktop.
	Target clients.Target
	// Names are those of the entries. The default is all that are not Drawbridge's own.
	Names []string
	// Yes takes the suggested answer to every question.
	Yes bool

	Policy *policy.Policy
	// Folder has the plugins' files, and Taken the names of the plugins that there are.
	Folder string
	Taken  []string
	// Try starts a declared server in its fence, and returns how many tools it has.
	Try func(ctx context.Context, name, declaration string, allowsHost func(entry string) bool) (int, error)
}

// An importer moves entries behind the gateway.
type importer struct {
	ImportOptions
	*dialogue
}

// Import tries a client's servers in the fence, asks for what each needs, and makes plugins of those that work. The
// others keep their entries, and the error then says so.
func Import(ctx context.Context, terminal Terminal, options ImportOptions) error {
	configs, err := options.Target.Load(clients.ThisMachine().Existing, clients.Desktop)
	if err != nil {
		return err
	}
	im := &importer{ImportOptions: options, dialogue: newDialogue(ctx, terminal)}
	im.takesDefaults = options.Yes
	for _, name := range options.Names {
		if !slices.ContainsFunc(configs, func(config *clients.Config) bool { return config.Raw(name).Exists() }) {
			return fmt.Errorf("there is no entry %q", name)
		}
	}
	moved, left := 0, 0
	for _, config := range configs {
		names := im.candidatesIn(config)
		count, err := im.importFrom(ctx, config, names)
		if err != nil {
			return err
		}
		moved, left = moved+count, left+len(names)-count
	}
	if moved > 0 {
		fmt.Fprintln(
			im.Out,
			"`drawbridge plugins list` checks the plugins, and `drawbridge plugins restore` reverses this.",
		)
		AdviseRestart(ctx, im.Out, includesDesktop(configs))
	}
	if left > 0 {
		return fmt.Errorf("%s could not be moved, and stayed as before", reply.Count(left, "server"))
	}
	if moved == 0 {
		fmt.Fprintln(im.Out, "There is no server to import.")
	}
	return nil
}

// candidatesIn returns the names of the chosen entries that are turned on, and start no program of Drawbridge's.
func (im *importer) candidatesIn(config *clients.Config) []string {
	return slices.DeleteFunc(config.Names(), func(name string) bool {
		entry, _ := config.QuotedEntry(name)
		remote, _ := entry.RemoteBridge()
		isOff := entry.Field("disabled").Bool() || entry.Field("enabled").Raw == "false"
		return remote != "" || slices.Contains(catalog.Programs(), entry.Program()) ||
			im.Names == nil && isOff || im.Names != nil && !slices.Contains(im.Names, name)
	})
}

// importFrom moves those of a config's entries that work in the fence, and returns how many do. If the config cannot be
// saved, nothing of them is left.
func (im *importer) importFrom(ctx context.Context, config *clients.Config, names []string) (moved int, err error) {
	files := map[string][]byte{}
	for _, name := range names {
		fmt.Fprintf(im.Out, "\n%s\n", im.Bold(reply.Printable(name)))
		plugin := im.freeName(name)
		text, err := im.declare(ctx, config, name, plugin)
		if im.err != nil {
			return 0, im.err
		}
		if err != nil {
			im.report("It stays as it is:", err, config, name)
			continue
		}
		files[filepath.Join(im.Folder, plugin+".yaml")] = text
		files[importFile(im.Policy.Home, plugin)] = recordOf(config, name)
		im.Taken = append(im.Taken, plugin)
		config.RemoveEntry(name)
		moved++
	}
	if moved == 0 {
		return 0, nil
	}
	fmt.Fprintln(im.Out)
	if !hasGateway(config) {
		err = setGateway(config, im.Policy.Home, []string{"plugins"}, map[string]string{})
	}
	for path, content := range files {
		err = errors.Join(err, statefile.Replace(path, content))
	}
	if err == nil {
		err = saveConfig(im.Out, config)
	}
	if err != nil {
		for path := range files {
			_ = os.Remove(path) // It may not have been written.
		}
	}
	return moved, err
}

var unfitForName = lazy.Regexp(`[^a-z0-9_]+`)

// freeName returns a name for the plugin of an entry, which no other has.
func (im *importer) freeName(entry string) string {
	const maxLength = 30 // Its tools' names start with it.
	base := reply.Prefix(strings.Trim(unfitForName().ReplaceAllString(strings.ToLower(entry), "-"), "-_"), maxLength)
	if base == "" {
		base = "server"
	}
	name := base
	for n := 2; slices.ContainsFunc(im.Taken, func(taken string) bool { return strings.EqualFold(taken, name) }); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// declare returns the file of a plugin that does an entry's work, once that has been seen to start.
func (im *importer) declare(ctx context.Context, config *clients.Config, name, plugin string) ([]byte, error) {
	d, err := declarationOf(config, name)
	if err != nil {
		return nil, err
	}
	if d.Fence != nil {
		im.askForFolders(&d)
	}
	for {
		text, _ := yaml.Marshal(d) // It holds only plain values.
		if im.err != nil {
			return nil, im.err
		}
		tools, err := im.Try(ctx, plugin, string(text), func(entry string) bool { return im.askForHost(&d, entry) })
		if err == nil {
			fmt.Fprintf(im.Out, "  It works as the plugin %s, with %s.\n", plugin, reply.Count(tools, "tool"))
			return yaml.Marshal(d)
		}
		if d.Fence == nil || im.Yes {
			return nil, err
		}
		im.report("It did not start:", err, config, name)
		if !im.askForAnotherFolder(&d) {
			return nil, errors.New("it does not start in the fence")
		}
	}
}

// report prints a failure of a config's entry. A server may quote its own secrets, so those are masked.
func (im *importer) report(heading string, failure error, config *clients.Config, name string) {
	written, _ := config.QuotedEntry(name)
	expander := clients.Expander{Client: config.Client, Written: written}
	mask := clients.Masker([]clients.Entry{written, expander.Entry()})
	fmt.Fprintln(im.Out, " ", heading, strings.ReplaceAll(mask(failure.Error()), "\n", "\n    "))
}
