package policy

import (
	"context"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// LockConfig keeps other processes from editing the config file, until the caller releases the lock.
func LockConfig(ctx context.Context) (*statefile.Lock, error) {
	home, err := Home()
	if err != nil {
		return nil, err
	}
	lock := statefile.NewLock(filepath.Join(home, "config.lock"))
	return lock, lock.Acquire(ctx)
}

// hostList returns the sequence of allowedHosts. One that is missing, or written as a single string, becomes one.
func (c *Config) hostList() (*yaml.Node, Hosts, error) {
	p, err := c.Shared()
	if err != nil {
		return nil, nil, err
	}
	if node := c.value("allowedHosts"); node == nil || node.Kind != yaml.SequenceNode {
		err = c.Set("allowedHosts", append([]string{}, p.AllowedHosts...))
	}
	return c.value("allowedHosts"), p.AllowedHosts, err
}

// AllowHost adds an entry, from ParseHostEntry, to the shared settings, unless another there covers it.
func (c *Config) AllowHost(entry string) error {
	list, hosts, err := c.hostList()
	if err != nil || hosts.Holds(entry) {
		return err
	}
	if len(list.Content) == 0 {
		list.Style = 0
	}
	node := new(yaml.Node)
	list.Content = append(list.Content, node)
	return node.Encode(entry)
}

// DisallowHost takes an entry, and all that it covers, out of the shared settings.
func (c *Config) DisallowHost(entry string) error {
	list, _, err := c.hostList()
	if err == nil {
		list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
			listed, err := ParseHostEntry(item.Value)
			return err == nil && holdsHost(entry, listed)
		})
	}
	return err
}

// RecordHosts adds entries to the config file, as `drawbridge allow` does. The caller has put that on the audit chain.
func RecordHosts(ctx context.Context, entries []string) error {
	lock, err := LockConfig(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	config, err := OpenConfig()
	for i := 0; i < len(entries) && err == nil; i++ {
		var entry string
		if entry, err = ParseHostEntry(entries[i]); err == nil {
			err = config.AllowHost(entry)
		}
	}
	if err != nil {
		return err
	}
	return config.Save()
}
