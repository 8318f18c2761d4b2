package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// systemFolders lists the folders that every command may read, by system.
var systemFolders = map[string]string{
	"linux": `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix/store /gnu/store /snap
		/home/linuxbrew/.linuxbrew /run/current-system /var/cache/fontconfig
		/sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup /sys/kernel/mm`,
	"darwin": `/usr /bin /sbin /etc /opt /nix/store /Applications
		/Library/Apple /Library/Developer /Library/Frameworks /Library/Java /Library/Perl /Library/Python /Library/Ruby
		/Library/Fonts /Library/Preferences /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes
		/var/db/timezone /var/db/dyld /var/db/xcode_select_link /var/select`,
}

// rootsSecrets are what a bridge that runs as root could read in the system's folders.
var rootsSecrets = strings.Fields(`
	/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/sudoers /etc/sudoers.d
	/etc/ssh /etc/ssl/private /etc/letsencrypt`)

// toolchains are in the home folder. Where a tool keeps credentials beside its files, only the files are named.
var toolchains = append(strings.Fields(`
	.nvm .fnm .volta .bun .deno .nodenv .npm-global .cache/node/corepack .local/share/fnm .local/share/pnpm
	.pyenv .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools
	.local/share/virtualenvs .virtualenvs
	miniconda3 anaconda3 miniforge3 micromamba .conda/envs .cache/pypoetry/virtualenvs
	.rustup .cargo/bin .cargo/registry .cargo/git .cargo/config.toml
	.rbenv .rvm .gem/ruby .local/share/gem .sdkman .m2/repository .nuget/packages .dotnet .ghcup .opam
	.asdf .local/share/mise .config/mise .tool-versions .nix-profile sdk go/bin`), macToolchains...)

// installationMarks tell a toolchain, whose programs need the rest of it, from a project that merely has a bin folder.
var installationMarks = []string{
	"conda-meta",
	"pyvenv.cfg",
	"pkg/tool",
	"lib/node_modules",
	"lib/rustlib",
	"lib/modules",
	"libexec",
}

// readable returns the places outside the allowed folders that commands need. Some may not exist.
func readable(p *policy.Policy, l login, programs []string) []string {
	home, _ := os.UserHomeDir()
	places := slices.Concat(
		strings.Fields(systemFolders[runtime.GOOS]),
		p.SkillsPath,
		[]string{goSettingsFile(), goModuleCache(l)},
	)
	if p.Network {
		places = append(places, "/etc/resolv.conf") // often a link into /run
	}
	for _, name := range authorityVariables {
		places = append(places, l.get(name))
	}
	for _, toolchain := range toolchains {
		places = append(places, filepath.Join(home, toolchain))
	}
	const toolchainVariables = "GOROOT JAVA_HOME RUSTUP_HOME NVM_DIR PYENV_ROOT RBENV_ROOT ASDF_DATA_DIR VOLTA_HOME " +
		"DOTNET_ROOT"
	for name := range strings.FieldsSeq(toolchainVariables) {
		places = append(places, l.get(name))
	}
	for _, part := range []string{"bin", "registry", "git", "config.toml"} {
		places = append(places, filepath.Join(l.get("CARGO_HOME"), part))
	}
	folders := slices.Clone(l.path)
	for _, program := range programs {
		folders = append(folders, filepath.Dir(program))
	}
	for _, folder := range folders {
		places = append(places, folder)
		prefix := filepath.Dir(policy.RealPath(folder))
		if IsInstallation(prefix) {
			places = append(places, prefix)
		}
	}
	return places
}

// IsInstallation reports whether the programs in a folder's subfolder need the rest of it. That is never so of the home
// folder or ~/.local, which also hold the person's data.
func IsInstallation(folder string) bool {
	if filepath.Base(folder) == "node_modules" {
		return true
	}
	hasMark := func(mark string) bool { return ondisk.Exists(filepath.Join(folder, mark)) }
	home, _ := os.UserHomeDir()
	holdsData := policy.Within(folder, home) || folder == filepath.Join(home, ".local")
	return !holdsData && slices.ContainsFunc(installationMarks, hasMark)
}

// isGrantable reports whether commands may be shown a place. They may not if it is denied, would open up the home or
// the temporary folder, or could have been pointed elsewhere by the model.
func isGrantable(p *policy.Policy, place string) bool {
	if !filepath.IsAbs(place) || !ondisk.Exists(place) || hasWritableLink(p, place) {
		return false
	}
	home, _ := os.UserHomeDir()
	target := policy.RealPath(place)
	for _, private := range []string{home, os.TempDir(), "/tmp"} {
		if policy.Within(target, policy.RealPath(private)) {
			return false
		}
	}
	denied, _ := p.Places()
	return strings.HasPrefix(target, "/sys/") || !withinAny(target, denied...)
}

// PassesLinkInRoots reports whether the way to a path has a link in one of a policy's folders, whether or not
// writing is on now.
func PassesLinkInRoots(p *policy.Policy, path string) bool {
	return slices.ContainsFunc(policy.LinksOn(path), func(l policy.Link) bool { return p.CheckRead(l.Path) == nil })
}

// hasWritableLink reports whether the way to a path has a link that the model could have made.
func hasWritableLink(p *policy.Policy, path string) bool {
	return slices.ContainsFunc(policy.LinksOn(path), func(l policy.Link) bool { return p.CouldBeWritten(l.Path) })
}

// ShowsAsToolchain reports whether a path with no links is in a toolchain, a system folder or the commands' cache, and
// so can be read by every command.
func (f *Fence) ShowsAsToolchain(path string) bool {
	p := f.policy
	if policy.Within(CacheFolder(p), path) {
		return true
	}
	isSecret := withinAny(path, rootsSecrets...) || withinAny(path, homebrewsData...)
	return p.IsOutsideButNotDenied(path) && !isSecret &&
		slices.ContainsFunc(readable(p, f.login(), f.programs), func(place string) bool {
			return filepath.IsAbs(place) && policy.Within(policy.RealPath(place), path) && isGrantable(p, place)
		})
}
