// Package gitconfig reads and writes git's settings without running git.
//
// Parse and Format convert a config file, IsOrdinaryChange judges a change to one, and SafeOptions keeps git itself
// from running what a repository names.
package gitconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/gcfg/v2"
)

// An Entry is one setting. Section and Key are in lower case.
type Entry struct{ Section, Subsection, Key, Value string }

// Name returns section.key, without any subsection.
func (e Entry) Name() string { return e.Section + "." + e.Key }

// Personal returns git's folder in the person's settings, and their config files in the order that git reads them.
func Personal() (folder string, files []string) {
	home, _ := os.UserHomeDir()
	folder = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	return folder, []string{filepath.Join(folder, "config"), filepath.Join(home, ".gitconfig")}
}

// Parse returns the entries of a config file. With an error, it returns those before the fault. It follows no includes.
func Parse(data []byte) (entries []Entry, err error) {
	config := strings.NewReader(strings.TrimPrefix(string(data), "\uFEFF"))
	err = gcfg.ReadWithCallback(config, func(section, subsection, key, value string, bare bool) error {
		if bare {
			value = "true"
		}
		if key != "" {
			entry := Entry{
				Section: strings.ToLower(section), Subsection: subsection, Key: strings.ToLower(key), Value: value,
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Format returns a config file that holds these entries, in order, with every value quoted.
func Format(entries []Entry) (data []byte) {
	for i, e := range entries {
		switch {
		case i > 0 && e.Section == entries[i-1].Section && e.Subsection == entries[i-1].Subsection:
		case e.Subsection == "":
			data = fmt.Appendf(data, "[%s]\n", e.Section)
		default:
			data = fmt.Appendf(data, "[%s \"%s\"]\n", e.Section, escaper.Replace(e.Subsection))
		}
		data = fmt.Appendf(data, "\t%s = \"%s\"\n", e.Key, escaper.Replace(e.Value))
	}
	return data
}

// safeSettings turn off each setting with which a repository runs a program when git only reads or clones it.
var safeSettings = []string{
	"core.fsmonitor=false", "core.hooksPath=" + os.DevNull, "log.showSignature=false",
	"safe.bareRepository=explicit", "protocol.ext.allow=never",
}

// SafeOptions returns the options that go before git's command whenever Drawbridge runs git on its own account.
// Unless the command is meant to fetch, git may reach no other repository, as a partial clone would.
func SafeOptions(fetches bool) []string {
	options := []string{"--no-replace-objects"}
	for _, setting := range safeSettings {
		options = append(options, "-c", setting)
	}
	if !fetches {
		options = append(options, "-c", "protocol.allow=never")
	}
	return options
}

// SafeDiffOptions keep a command that shows changes from running a repository's converters and diff programs.
var SafeDiffOptions = []string{"--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short"}
