package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

// installVia writes the policy into each entry, since the config file here does not reach there. It writes nothing unless every bridge answers.
func installVia(cmd *cobra.Command, typed string, options installOptions, dryRun bool) error {
	via, err := clients.ParseVia(typed)
	if err != nil {
		return err
	}
	configs, err := options.load(clients.ThisMachine().ToWrite, clients.Desktop)
	if err != nil {
		return err
	}
	if len(options.bridges) == 1 && strings.EqualFold(options.bridges[0], "all") {
		options.bridges = catalog.Names()
	}
	shown := clients.NewConfig(clients.PlaceAt(clients.Desktop, ""))
	for _, bridge := range options.bridges {
		name, err := binaryName(bridge)
		if err != nil {
			return err
		}
		flags, err := options.farFlags(name)
		if err != nil {
			return err
		}
		entry, err := reach(cmd, via, name, flags)
		if err != nil {
			return err
		}
		for _, config := range append(slices.Clone(configs), shown) {
			if err := setFarEntry(config, via, name, entry); err != nil {
				return err
			}
		}
	}
	if dryRun || configs == nil {
		cmd.Printf(
			"\n%s. A client's config would need:\n%s",
			map[bool]string{true: "Dry run: nothing is written", false: "Claude Desktop was not found"}[dryRun],
			shown.Bytes(),
		)
		return nil
	}
	for _, config := range configs {
		if err := saveConfig(cmd, config); err != nil {
			return err
		}
	}
	adviseRestart(cmd, slices.ContainsFunc(configs, isDesktops))
	return nil
}

func (o installOptions) farFlags(binary string) ([]string, error) {
	if len(o.folders) == 0 && catalog.NeedsFolders(catalog.BridgeOf(binary)) {
		return nil, errors.New("name the folders to allow, as they are spelt there")
	}
	for _, folder := range o.folders {
		if !path.IsAbs(folder) && !strings.HasPrefix(folder+"/", "~/") {
			return nil, fmt.Errorf(
				"%q is not a full path; give each folder as it is spelt there, such as /srv/app or '~/app'",
				folder,
			)
		}
	}
	return append(
		[]string{
			fmt.Sprint("--read-only=", !*cmp.Or(o.write, new(false))),
			fmt.Sprint("--network=", *cmp.Or(o.network, new(false))),
		},
		o.folders...), nil
}

// reach finds a bridge there, and checks that it answers.
func reach(cmd *cobra.Command, via clients.Via, name string, flags []string) (entry clients.Entry, err error) {
	launcher := clients.ThisMachine().Launcher(clients.Code)
	// No profile is read there, so the usual folder may not be on PATH. A container may have no shell, and then its own PATH must do.
	const find = `PATH=$PATH:$HOME/.local/bin; echo "found $(command -v "$0")"`
	printed, _ := launcher.Command(via.Entry("sh", "-c", find, name)).Output()
	program := name
	if found := regexp.MustCompile(`(?m)^found (/.*?)\r?$`).FindSubmatch(printed); found != nil {
		program = string(found[1])
	}
	if said, err := launcher.Command(via.Entry(program, "--version")).CombinedOutput(); err != nil {
		problem := fmt.Sprintf("%s does not start in %s: %.500s", name, via.Name, strings.TrimSpace(string(said)))
		if !strings.Contains(string(said), name) { // so the engine did not get as far as to look for it
			return entry, errors.New(problem)
		}
		return entry, fmt.Errorf("%s\n%s", problem, howToPutThere(via))
	}
	entry = via.Entry(append([]string{program}, flags...)...)
	return entry, probeEntry(cmd, launcher, entry, name, true)
}

func howToPutThere(via clients.Via) string {
	copying := map[string]string{
		"ssh": "ssh HOST mkdir -p .local/bin && scp bin/* HOST:.local/bin/",
		"wsl": "wsl.exe -d HOST --exec sh -c 'mkdir -p ~/.local/bin && cp bin/* ~/.local/bin/'",
	}[via.Kind]
	return "To put Drawbridge there, unpack the release archive for that system into bin/, or in a clone run\n" +
		"  CGO_ENABLED=0 GOOS=linux go build -tags gore2regex -o bin/ ./cmd/...\nand then\n  " +
		strings.ReplaceAll(cmp.Or(copying, via.Kind+" cp bin/. HOST:/usr/local/bin/"), "HOST", via.Name)
}

// setFarEntry takes the binary's name unless an entry for another place has it.
func setFarEntry(config *clients.Config, via clients.Via, binary string, entry clients.Entry) error {
	_, place := entry.FarBridge()
	names := []string{binary + "-" + regexp.MustCompile(`[^\w-]`).ReplaceAllString(via.Name, "-"), binary}
	free := ""
	for _, name := range names {
		old, err := config.Entry(name)
		if _, oldPlace := old.FarBridge(); err == nil && oldPlace == place {
			free, entry.Env, entry.Other = name, old.Env, old.Other
			break
		} else if !config.Raw(name).Exists() {
			free = name
		}
	}
	switch {
	case free == "":
		return fmt.Errorf(
			"%s was left as it is: its entries %s start other programs; rename one first",
			config.Path,
			strings.Join(names, " and "),
		)
	case config.Distro != "" && via.Kind != "wsl":
		entry = entry.ThroughWSL(config.Distro)
	case config.Client == clients.Code, config.Client == clients.VSCode:
		entry.Type = "stdio"
	}
	return config.SetEntry(free, entry)
}
