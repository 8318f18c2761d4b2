package plugins

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// This file decides what of the disk a plugin's command and folders may lead to. Neither a tool nor another plugin must
// be able to widen that, by a link or by replacing its program.

// policiesBeside returns the policy of the bridges' tools, and that of each local plugin other than s.
func (h *Host) policiesBeside(s spec) []*policy.Policy {
	policies := []*policy.Policy{h.env.Policy}
	for _, declared := range sources(h.env.Policy.Settings) {
		other, err := declared.parse()
		if err != nil || other.URL != "" || other.Name == s.Name {
			continue
		}
		if settings, err := other.applyTo(h.env.Policy.Settings); err == nil {
			policies = append(policies, policy.New(settings))
		}
	}
	return policies
}

// checkOutOfReach fails if one of some other policies could replace the program, or if any could have made a link that
// leads out of its own folders to one of the plugin's.
func (p *program) checkOutOfReach(s spec, others []*policy.Policy) error {
	folders, _ := fullPaths(slices.Concat(s.AllowedPaths, s.ReadOnlyPaths)) // applyTo has reported any error.
	for _, other := range others {
		if _, err := sandbox.FindProgram(other, p.path); err != nil {
			return fmt.Errorf("its program %s is where the plugin %s can write", p.path, other.Plugin)
		}
	}
	for _, folder := range folders {
		for _, link := range policy.LinksOn(folder) {
			couldMake := func(other *policy.Policy) bool { return other.CouldBeWritten(link.Path) }
			if slices.ContainsFunc(others, couldMake) || couldMake(p.policy) {
				return fmt.Errorf("its folder %s passes the link %s, which a tool or a plugin could have made; "+
					"name the folder that it should lead to", folder, link.Path)
			}
		}
	}
	return nil
}

// installedPaths returns what the program must also read in order to run: the installation of each file that its
// command names.
func (p *program) installedPaths(args []string, others []*policy.Policy) (paths []string) {
	for _, word := range append([]string{p.path}, args...) {
		word = expandHome(word)
		place := installationOf(word)
		passesLink := func(other *policy.Policy) bool { return sandbox.PassesLinkInRoots(other, word) }
		if place != "" && p.policy.IsOutsideButNotDenied(place) && !passesLink(p.policy) &&
			!slices.ContainsFunc(others, passesLink) {
			paths = append(paths, place, word) // The word itself brings the links on its way.
		}
	}
	return paths
}

// installationOf returns what must be readable for a file in a command to work: its toolchain or Python environment,
// its node_modules, or else itself. It returns "" for a word that is not the full path of a file.
func installationOf(word string) string {
	if info, err := os.Stat(word); !filepath.IsAbs(word) || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	const packages = string(filepath.Separator) + "node_modules"
	file, folder := policy.RealPath(word), policy.RealPath(filepath.Dir(word))
	if filepath.Base(folder) == "bin" && sandbox.IsInstallation(filepath.Dir(folder)) {
		return filepath.Dir(folder)
	}
	if before, _, isPackaged := strings.Cut(file, packages+string(filepath.Separator)); isPackaged {
		return before + packages
	}
	return file
}
