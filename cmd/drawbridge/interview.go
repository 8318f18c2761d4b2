package main

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var errUnchanged = errors.New("nothing was changed")

// A dialogue asks on the terminal. Once the person has left it, every question gets its default, and err is set.
type dialogue struct {
	*cobra.Command
	typed chan string
	err   error
}

func newDialogue(cmd *cobra.Command) *dialogue {
	d := &dialogue{Command: cmd, typed: make(chan string)}
	go func() {
		defer close(d.typed)
		for lines := bufio.NewScanner(cmd.InOrStdin()); lines.Scan(); {
			d.typed <- strings.TrimSpace(lines.Text())
		}
	}()
	return d
}

// ask repeats a question until take accepts the answer.
func (d *dialogue) ask(question, usual string, take func(answer string) error) {
	for d.err == nil {
		d.Print(coloured("1", question), strings.Replace(" ["+usual+"] ", " [] ", " ", 1))
		select {
		case answer, isOpen := <-d.typed:
			if !isOpen {
				break
			} else if err := take(cmp.Or(answer, usual)); err != nil {
				d.Println(" ", err)
				continue
			}
			return
		case <-d.Context().Done():
		}
		d.Println()
		d.err = errUnchanged
	}
}

func (d *dialogue) agrees(question string, usual bool) (yes bool) {
	d.ask(question, map[bool]string{true: "yes", false: "no"}[usual], func(answer string) error {
		if answer = strings.ToLower(answer); !slices.Contains([]string{"y", "yes", "n", "no"}, answer) {
			return errors.New("answer yes or no")
		}
		yes = answer[0] == 'y'
		return nil
	})
	return yes
}

func (d *dialogue) askFolders(have []string) []string {
	for done := false; !done && d.err == nil; {
		d.ask(
			map[bool]string{true: "A folder to allow:", false: "Another folder, or Enter to go on:"}[have == nil],
			"",
			func(answer string) error {
				if done = answer == "" && have != nil; done {
					return nil
				} else if answer == "" {
					return errors.New("name at least one, such as ~/projects")
				}
				folder, err := typedFolder(strings.Trim(answer, `"'`))
				if err != nil { // as when it is dragged in
					folder, err = typedFolder(strings.ReplaceAll(answer, `\ `, " "))
				}
				if err == nil {
					have = append(have, folder)
				}
				return err
			},
		)
	}
	return have
}

// An official is an entry for one of the reference servers, and what it holds.
type official struct {
	name            string
	config          *clients.Config
	folders, memory []string
}

func officialIn(configs []*clients.Config) (found []official) {
	for _, config := range configs {
		for _, name := range config.Names() {
			entry, _ := config.Entry(name)
			if o := (official{name, config, entry.OfficialFolders(), clients.ThisMachine().OfficialMemory(entry)}); len(
				o.folders,
			)+len(
				o.memory,
			) > 0 {
				found = append(found, o)
			}
		}
	}
	return found
}

// takeOver gives the entries whose folders or data the person wants here.
func (d *dialogue) takeOver(configs []*clients.Config, options *installOptions) (taken []official) {
	for _, o := range officialIn(configs) {
		what, bridge := "Allow its folders", "filesystem"
		if o.memory != nil {
			what, bridge = "Import what it remembers", "memory"
		}
		d.Printf(
			"\n%s has the official %s server as %q, with %s.\n",
			o.config.Client.Title,
			bridge,
			o.name,
			strings.Join(slices.Concat(o.folders, o.memory), ", "),
		)
		if d.agrees(what+"?", true) {
			options.folders, options.bridges, taken = append(
				options.folders,
				o.folders...), append(
				options.bridges,
				bridge,
			), append(
				taken,
				o,
			)
		}
	}
	return taken
}

func (d *dialogue) chooseClients(options *installOptions) (configs []*clients.Config) {
	machine := clients.ThisMachine()
	var present []string
	for _, client := range clients.All {
		if machine.Has(client) {
			present = append(present, client.Name)
		}
	}
	d.Println("The clients are", strings.Join(clients.Names(), ", ")+". Enter takes what is in brackets.")
	d.ask("Which clients?", cmp.Or(strings.Join(present, ", "), clients.Desktop.Name), func(answer string) (err error) {
		if options.clients = wordsIn(answer); len(options.clients) > 1 {
			if _, err := clients.Named(options.clients[0]); err != nil { // a title such as Claude Code
				options.clients = strings.Split(answer, ",")
			}
		}
		configs, err = options.load(machine.ToWrite)
		return err
	})
	return configs
}

func wordsIn(answer string) []string {
	return strings.FieldsFunc(answer, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (d *dialogue) choosePolicy(options *installOptions, recorded policy.Settings) {
	var programs []program
	all, _ := completeBridges(nil, nil, "")
	d.Println("\nThe bridges are", strings.Join(all, ", ")+".")
	slices.Sort(options.bridges)
	d.ask("Which bridges?", strings.Join(slices.Compact(options.bridges), ", "), func(answer string) (err error) {
		options.bridges = wordsIn(answer)
		programs, err = findBridges(options.bridges)
		return err
	})
	if !slices.ContainsFunc(programs, program.needsFolders) {
		if slices.ContainsFunc(programs, func(p program) bool { return catalog.Acts(catalog.BridgeOf(p.name)) }) {
			options.write = new(d.agrees("May the tools act, and not only look?", !recorded.ReadOnly))
		}
		return
	}
	kept := slices.DeleteFunc(
		recorded.AllowedPaths,
		func(folder string) bool { _, err := typedFolder(folder); return err != nil },
	)
	if len(kept) > 0 && d.agrees("Keep allowing "+strings.Join(kept, ", ")+"?", true) {
		options.folders = append(kept, options.folders...)
	}
	options.folders = d.askFolders(options.folders)
	options.write = new(d.agrees("May the tools change files there?", !recorded.ReadOnly && len(recorded.Writes) == 0))
	if slices.ContainsFunc(programs, func(p program) bool { return p.name == "shell"+bridgeSuffix }) {
		options.network = new(d.agrees("May commands reach the network?", recorded.Network))
	}
}

// interview is install with no arguments.
func interview(cmd *cobra.Command) error {
	recorded, _, err := policy.UpdatedConfig(nil)
	if err != nil {
		return err
	}
	d, options := newDialogue(cmd), installOptions{target: &target{}, bridges: []string{"filesystem"}}
	taken := d.takeOver(d.chooseClients(&options), &options)
	if d.choosePolicy(&options, recorded); d.err != nil {
		return d.err
	}
	plan, err := planInstall(options)
	if err != nil {
		return err
	}
	var imports []string
	for _, o := range taken {
		imports = append(imports, o.memory...)
		replaces := func(p program) bool {
			return p.name == map[bool]string{true: "filesystem", false: "memory"}[o.memory == nil]+bridgeSuffix
		}
		if slices.ContainsFunc(plan.programs, replaces) &&
			d.agrees("Remove the entry "+o.name+", whose tools have the same names? Its files stay.", false) {
			plan.configs[slices.IndexFunc(plan.configs, func(c *clients.Config) bool { return c.Path == o.config.Path })].RemoveEntry(
				o.name,
			)
		}
	}
	plan.show(cmd)
	if cmd.Println(); !d.agrees("Make these changes?", true) {
		return errUnchanged
	}
	for _, file := range imports { // first, so that a failure leaves the old server in place
		if err := importMemory(file); err != nil {
			return err
		}
	}
	return plan.apply(cmd)
}

func importMemory(file string) error {
	p, err := findBridge("memory")
	if err != nil {
		return err
	}
	importing := exec.Command(p.path, "--verb", "import", file)
	importing.Stdout, importing.Stderr = os.Stdout, os.Stderr
	if importing.Run() != nil {
		return errors.New(file + " could not be imported, so no config was changed")
	}
	return nil
}
