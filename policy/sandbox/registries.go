package sandbox

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// authorityVariables name the certificate authorities that the person trusts, as a company's proxy needs.
var authorityVariables = []string{
	"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
	"GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// A registrySetting says where a package manager fetches from. Its files may hold tokens too, so commands get only the
// address, in a variable.
type registrySetting struct {
	variable string
	// files are in the home folder, and pattern captures the address in one.
	files   []string
	pattern func() *regexp.Regexp
}

var registrySettings = []registrySetting{
	{
		variable: "npm_config_registry",
		files:    []string{".npmrc"},
		pattern:  lazy.Regexp(`(?m)^\s*registry\s*=\s*"?([^\s"]+)`),
	},
	{
		variable: "PIP_INDEX_URL", pattern: lazy.Regexp(`(?m)^\s*index[-_]url\s*[=:]\s*(\S+)`),
		files: []string{".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"},
	},
	{variable: "UV_DEFAULT_INDEX"},
	{variable: "UV_INDEX_URL"},
	{variable: "COREPACK_NPM_REGISTRY"},
}

// registryVariables returns the registries that the person has chosen, apart from those whose address has a password.
func registryVariables(l login) map[string]string {
	home, _ := os.UserHomeDir()
	variables := map[string]string{}
	for _, setting := range registrySettings {
		address := cmp.Or(l.get(setting.variable), l.get(strings.ToUpper(setting.variable)))
		for i := 0; i < len(setting.files) && address == ""; i++ {
			content, _ := os.ReadFile(filepath.Join(home, setting.files[i]))
			if found := setting.pattern().FindSubmatch(content); found != nil {
				address = string(found[1])
			}
		}
		if isPlainAddress(address) {
			variables[setting.variable] = address
		}
	}
	return variables
}

// isPlainAddress reports whether an address names a host, and has no name, password or query.
func isPlainAddress(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == ""
}
