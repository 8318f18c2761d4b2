// Package gitconfig reads and writes git's settings without running git.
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

// Name gives section.key, without any subsection.
func (e Entry) Name() string { return e.Section + "." + e.Key }

// Personal gives git's folder in the person's settings, and their config files in the order that git reads them.
func Personal() (folder string, files []string) {
	home, _ := os.UserHomeDir()
	folder = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	return folder, []string{filepath.Join(folder, "config"), filepath.Join(home, ".gitconfig")}
}

// Parse gives the entries, or with an error those before it. It follows no includes.
func Parse(data []byte) (entries []Entry, err error) {
	config := strings.NewReader(strings.TrimPrefix(string(data), "\uFEFF"))
	err = gcfg.ReadWithCallback(config, func(section, subsection, key, value string, bare bool) error {
		if bare {
			value = "true"
		}
		if key != "" {
			entries = append(entries, Entry{strings.ToLower(section), subsection, strings.ToLower(key), value})
		}
		return nil
	})
	return entries, err
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Format gives a file of these entries.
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
