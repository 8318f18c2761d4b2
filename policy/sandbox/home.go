package sandbox

import (
	"cmp"
	_ "embed"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// homeName is the commands' own home folder, in their cache. Tools write all over the home folder, and each fails in
// its own way if it cannot.
const homeName = "home"

// growing are the toolchains' folders to which tools add. In the commands' home, each is a folder of their own with a
// link to each thing in the person's. The other toolchains are one link each.
var growing = strings.Fields(`.bun .deno .cache/node/corepack .local/lib .local/share/uv/python .local/share/uv/tools
	.local/share/virtualenvs .virtualenvs .cache/pypoetry/virtualenvs .conda/envs .cargo/bin go/bin .gem/ruby
	.local/share/gem .nuget/packages .dotnet Library/Python Library/Caches/pypoetry/virtualenvs`)

// A download is a folder in which a tool keeps what it has fetched, and which it must be able to change at any depth.
type download struct {
	folder string
	// signs are the names of the tool's programs, and of the file that marks its projects.
	signs []string
	// isCopied and isSkipped pick the files that the tool rewrites, by their paths in the folder. The others are
	// linked.
	isCopied, isSkipped func(path string) bool
}

func hasAny(parts ...string) func(string) bool {
	return func(path string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains("/"+path+"/", part) })
	}
}

// downloads are mirrored into the commands' home before the first command that seems to need one, since that takes a
// look at each file.
var downloads = []download{
	{
		folder: ".cargo/registry", signs: []string{"cargo", "Cargo.toml"},
		isCopied: hasAny("/index/"), isSkipped: hasAny("/src/", "/.git/"),
	},
	{
		folder: ".m2/repository",
		signs:  []string{"mvn", "pom.xml"},
		isCopied: hasAny(
			"/maven-metadata",
		),
		isSkipped: hasAny("-SNAPSHOT/", ".lastUpdated", "/_remote.", "/resolver-status"),
	},
}

// unshared are the toolchains' folders that commands fill for themselves.
var unshared = []string{".cargo/git", ".local/share/pnpm"}

// A home is the commands' own home folder. It is safe for concurrent use.
type home struct {
	// path is where this process finds it, and persons is the person's own.
	path, persons string
	plan          *plan
	login         login

	mu          sync.Mutex
	isFurnished bool
	mirrored    []string
	// names are those at its top, when that had the stamp listed.
	names  []string
	listed nofollow.Stamp
}

// source returns where the person has a folder that is usually in their home folder.
func (h *home) source(name string) string {
	if rest, isCargos := strings.CutPrefix(name, ".cargo/"); isCargos && h.login.get("CARGO_HOME") != "" {
		return filepath.Join(h.login.get("CARGO_HOME"), rest)
	}
	return filepath.Join(h.persons, name)
}

// furnish links into the home all that commands may read of the person's: toolchains, and allowed folders, so that
// ~/projects is found. It opens nothing, since the fence judges a link by where it leads.
// It reports whether it had to, as it has for a fence's first command and after the home was emptied.
func (h *home) furnish(roots []policy.Root) bool {
	const mark = ".cache"
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isFurnished && ondisk.Exists(filepath.Join(h.path, mark)) {
		return false
	}
	root, err := h.open()
	if err != nil {
		return false // Commands then say what they lack.
	}
	defer root.Close()
	h.isFurnished, h.mirrored = true, nil
	_ = root.Mkdir(mark, statefile.FolderMode) // It may be there already.
	for _, name := range toolchains {
		isDownload := slices.ContainsFunc(downloads, func(d download) bool { return d.folder == name })
		switch source := h.source(name); {
		case isDownload, slices.Contains(unshared, name), !ondisk.Exists(source):
		case slices.Contains(growing, name):
			entries, _ := os.ReadDir(source)
			for _, entry := range entries {
				link(root, filepath.Join(name, entry.Name()), filepath.Join(source, entry.Name()))
			}
		default:
			link(root, name, source)
		}
	}
	places := slices.Clone(h.login.path)
	for _, allowed := range roots {
		places = append(places, allowed.Given, allowed.Path)
	}
	for _, place := range sortedSet(places) {
		name, err := filepath.Rel(h.persons, place)
		// A hidden folder on PATH, such as .local/bin, is one that commands must be able to fill.
		isAllowed := slices.ContainsFunc(roots, func(r policy.Root) bool { return r.Given == place || r.Path == place })
		if err == nil && filepath.IsLocal(name) && name != "." && (isAllowed || name[0] != '.') {
			link(root, name, place)
		}
	}
	h.newNames() // What is there now is no command's doing.
	return true
}

// open makes the home if need be. Commands can write there, so all that the bridge does in it goes through the Root.
func (h *home) open() (*os.Root, error) {
	cache, err := os.OpenRoot(filepath.Dir(h.path))
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	_ = cache.Mkdir(homeName, statefile.FolderMode) // It may be there already.
	return cache.OpenRoot(homeName)
}

// link makes a link and the folders above it, unless something is there.
func link(root *os.Root, name, target string) {
	if errors.Is(root.Symlink(target, name), fs.ErrNotExist) &&
		root.MkdirAll(filepath.Dir(name), statefile.FolderMode) == nil {
		_ = root.Symlink(target, name)
	}
}

// prepareFor mirrors the downloads that a command seems to need, unless that has been done.
func (h *home) prepareFor(command Command) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, d := range downloads {
		if slices.Contains(h.mirrored, d.folder) {
			continue
		}
		isNamed := slices.ContainsFunc(
			command.Argv,
			func(word string) bool { return strings.Contains(word, d.signs[0]) },
		)
		if isNamed || ondisk.Exists(filepath.Join(command.Dir, d.signs[1])) {
			h.mirrored = append(h.mirrored, d.folder)
			h.mirror(d)
		}
	}
}

// mirror gives the home a link to each file that the person has downloaded, and that commands may read.
func (h *home) mirror(d download) {
	source := policy.RealPath(h.source(d.folder))
	g := h.plan.grantFor(source)
	root, err := h.open()
	if err != nil || g == nil || withinAny(source, h.plan.Hidden...) {
		return
	}
	defer root.Close()
	// What cannot be mirrored is fetched again.
	_ = fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Join(d.folder, path)
		switch {
		case err != nil, d.isSkipped(path) && entry.IsDir():
			return fs.SkipDir
		case d.isSkipped(path), !entry.Type().IsRegular():
		case !d.isCopied(path):
			link(root, name, filepath.Join(source, path))
		default:
			_, err := root.Lstat(name)
			if err != nil && root.MkdirAll(filepath.Dir(name), statefile.FolderMode) == nil {
				copyInto(root, name, filepath.Join(source, path))
			}
		}
		return nil
	})
}

// copyInto copies a file that no link leads to.
func copyInto(root *os.Root, name, source string) {
	file, _, err := nofollow.Open(source, os.O_RDONLY)
	if err != nil {
		return
	}
	defer file.Close()
	if content, err := io.ReadAll(file); err == nil {
		_ = root.WriteFile(name, content, statefile.FileMode)
	}
}

// pnpmStandIn is the script that lets the person's pnpm and the commands' share a node_modules.
//
//go:embed pnpm.sh
var pnpmStandIn []byte

// standInsName is the folder of stand-ins in the commands' temporary folder. It comes first on their PATH.
const standInsName = ".stand-ins"

// addVariables points programs at the home. If the person's own is an allowed folder, HOME stays that.
func (h *home) addVariables(variables map[string]string) {
	inside := filepath.Join(h.plan.Cache.Inside, homeName)
	if h.plan.grantFor(policy.RealPath(h.persons)) == nil {
		variables["HOME"] = inside
	}
	data := cmp.Or(h.login.get("XDG_DATA_HOME"), filepath.Join(h.persons, ".local", "share"))
	if runtime.GOOS == "darwin" && h.login.get("XDG_DATA_HOME") == "" {
		data = filepath.Join(h.persons, "Library")
	}
	maps.Copy(variables, map[string]string{
		"XDG_DATA_HOME": filepath.Join(inside, ".local", "share"),
		"CARGO_HOME":    filepath.Join(inside, ".cargo"),
		"GOPATH":        filepath.Join(inside, "go"),
		"GOENV":         goSettingsFile(),
	})
	if !strings.ContainsAny(inside, " \t") { // Maven splits its options at each space.
		variables["MAVEN_OPTS"] = strings.TrimSpace(variables["MAVEN_OPTS"] + " -Duser.home=" + inside)
	}
	if h.plan.Mechanism == Seatbelt {
		h.addStandIn(variables, "mktemp", mktempStandIn)
	}
	if slices.ContainsFunc(
		h.login.path,
		func(folder string) bool { return ondisk.Exists(filepath.Join(folder, "pnpm")) },
	) {
		h.addStandIn(variables, "pnpm", pnpmStandIn)
		variables["DRAWBRIDGE_PNPM_STORE"] = filepath.Join(
			cmp.Or(h.login.get("PNPM_HOME"), filepath.Join(data, "pnpm")),
			"store",
		)
	}
}

// addStandIn puts a script first on the commands' PATH. If that fails, they get the program itself.
func (h *home) addStandIn(variables map[string]string, name string, script []byte) {
	const executable = 0o700
	temp, err := os.OpenRoot(h.plan.Temp.Path)
	if err != nil {
		return
	}
	defer temp.Close()
	if temp.MkdirAll(standInsName, statefile.FolderMode) == nil &&
		temp.WriteFile(standInsName+"/"+name, script, executable) == nil {
		first := filepath.Join(h.plan.Temp.Inside, standInsName) + string(filepath.ListSeparator)
		variables["PATH"] = first + strings.TrimPrefix(variables["PATH"], first)
	}
}

// Strays returns the names of the files and folders that have appeared in the commands' home since the last look, and
// are not hidden. The model may believe that the person has them.
func (p *Process) Strays() []string {
	h := p.enclosure.home
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.newNames()
}

// newNames is Strays with the lock held.
func (h *home) newNames() (names []string) {
	info, err := nofollow.Stat(h.path)
	if err != nil || h.listed.Holds(info) {
		return nil
	}
	entries, _ := os.ReadDir(h.path)
	earlier := h.names
	h.listed, h.names = info.Stamp(), nil
	for _, entry := range entries {
		name := entry.Name()
		h.names = append(h.names, name)
		isTools := name[0] == '.' || name == "go" || name == "Library"
		if !isTools && entry.Type() != fs.ModeSymlink && !slices.Contains(earlier, name) {
			names = append(names, name)
		}
	}
	return names
}
