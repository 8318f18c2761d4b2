package install

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// registryQueries make each package manager print where it fetches from, whether the person has set that or not.
var registryQueries = [][]string{
	{"npm", "config", "get", "registry"},
	{"pnpm", "config", "get", "registry"},
	{"go", "env", "GOPROXY"},
	{"pip3", "download", "--help"}, // It shows the index in force as the option's default.
}

// registryFiles are the settings, in the home folder, of those that have no such query.
var registryFiles = []string{".cargo/config.toml", ".m2/settings.xml", ".config/uv/uv.toml"}

// registryAddress captures the scheme and the host of an address that is alone on its line, in a list, or a setting's
// value. An address in a comment or a help text does not match.
var registryAddress = lazy.Regexp(
	`(?m)(?:^|[,|]|<url>\s*|\(default\s+|^\s*(?:registry|index|url|index-url)\s*=\s*["'](?:sparse\+)?)` +
		`(https?)://(?:[^@/\s]*@)?([\w.:-]+)`,
)

// registryHosts returns the entries of ALLOWED_HOSTS that the person's package managers need.
func registryHosts(ctx context.Context, p *policy.Policy) (entries []string) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	fence := sandbox.New(p)
	defer fence.Close()

	texts := make([][]byte, len(registryQueries))
	var queries sync.WaitGroup
	for i, query := range registryQueries {
		if cmd, err := fence.PersonsCommand(ctx, query); err == nil {
			queries.Go(func() { texts[i], _ = cmd.Output() }) // One that fails has nothing to offer.
		}
	}
	queries.Wait()
	home, _ := os.UserHomeDir()
	for _, name := range registryFiles {
		content, _ := os.ReadFile(filepath.Join(home, name))
		texts = append(texts, content)
	}
	for _, e := range registriesIn(texts) {
		entries = append(append(entries, e.Entry()), privateEntries(ctx, e)...)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// registriesIn returns the registries that package managers' answers and settings name.
func registriesIn(texts [][]byte) (registries []policy.Endpoint) {
	for _, text := range texts {
		for _, found := range registryAddress().FindAllSubmatch(text, -1) {
			usualPort := map[string]int{"http": 80, "https": 443}[string(found[1])]
			e, err := policy.ParseEndpoint(string(found[2]), usualPort)
			if err == nil && !slices.Contains(registries, e) {
				registries = append(registries, e)
			}
		}
	}
	return registries
}

// privateEntries returns the further entries that a registry needs if it is on the person's own network.
func privateEntries(ctx context.Context, registry policy.Endpoint) (entries []string) {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", registry.Host) // A proxy may be the one to resolve it.
	for _, address := range addresses {
		if !policy.IsPublic(address) {
			entries = append(entries, policy.EndpointAt(netip.AddrPortFrom(address, uint16(registry.Port))).Entry())
		}
	}
	return entries
}
