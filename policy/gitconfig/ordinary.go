package gitconfig

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// ordinary are the settings that everyday work adds, changes and removes: what `git init` finds out about the disk, an
// identity, an upstream, and what is fetched. None names a program, or a place to send commits to.
var ordinary = strings.Fields(`
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks
	core.precomposeunicode core.autocrlf core.eol core.sparsecheckout core.sparsecheckoutcone index.sparse
	extensions.objectformat extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees
	user.name user.email pull.rebase pull.ff push.autosetupremote gc.auto
	branch.merge branch.rebase branch.description branch.vscode-merge-base
	remote.fetch remote.tagopt remote.promisor remote.partialclonefilter remote.gh-resolved
	submodule.active lfs.repositoryformatversion`)

// Surroundings answer the questions about paths that a repository's settings raise.
type Surroundings struct {
	// IsWritable reports whether commands can write a repository at a path, which is relative to the working tree. Its
	// hooks would run on the person's next push.
	IsWritable func(path string) bool
	// IsOwnWorktree reports whether a value of core.worktree is what git gives a submodule.
	IsOwnWorktree func(path string) bool
}

// IsOrdinaryChange reports whether two versions of a repository's config differ only in what everyday work does. A new
// remote is ordinary. One that is changed or removed is not, since its name could then be given to another.
func IsOrdinaryChange(before, after []byte, around Surroundings) bool {
	was, _ := Parse(before)
	now, err := Parse(after)
	if err != nil {
		return false
	}
	for line := range bytes.Lines(after) {
		if !plainLine().Match(line) && !hasLine(before, line) { // Git might read such a line otherwise than we do.
			return false
		}
	}
	isOrdinary := func(e Entry) bool { return slices.Contains(ordinary, e.Name()) || e.Name() == "branch.remote" }
	// The other settings must all stay, and in their order, since a later one overrides an earlier one.
	staying := slices.DeleteFunc(slices.Clone(was), isOrdinary)
	for _, e := range now {
		switch {
		case len(staying) > 0 && e == staying[0]:
			staying = staying[1:]
		case isOrdinary(e) && slices.Contains(was, e):
		case !isOrdinaryAddition(e, was, now, around):
			return false
		}
	}
	return len(staying) == 0
}

// plainLine matches a line as git writes it, with no escape and nothing that goes on in the next.
var plainLine = lazy.Regexp(
	`^(\[[\w.-]+( "[^"\\\r\n\x00]*")?\]|[ \t]*[\w-]+ = ([^"\\\r\n\x00]*|"[^"\\\r\n\x00]*")|)\n$`,
)

// hasLine reports whether a text has a line, and that line is complete in itself.
func hasLine(text, line []byte) bool {
	return !bytes.HasSuffix(bytes.TrimRight(line, "\r\n"), []byte(`\`)) &&
		slices.ContainsFunc(
			slices.Collect(bytes.Lines(text)),
			func(have []byte) bool { return bytes.Equal(have, line) },
		)
}

// isOrdinaryAddition reports whether a setting that is new may be added.
func isOrdinaryAddition(e Entry, was, now []Entry, around Surroundings) bool {
	isURLOf := func(section, name string) func(Entry) bool {
		return func(other Entry) bool { return other.Name() == section+".url" && other.Subsection == name }
	}
	switch e.Name() {
	case "remote.url", "submodule.url":
		return !slices.ContainsFunc(was, isURLOf(e.Section, e.Subsection)) && isPlainRemote(e.Value, around)
	case "branch.remote": // Its value may also be an address.
		return e.Value == "." || slices.ContainsFunc(now, isURLOf("remote", e.Value))
	case "core.worktree":
		return around.IsOwnWorktree(e.Value)
	}
	return slices.Contains(ordinary, e.Name())
}

// scpLike matches the short form of an address for SSH.
var scpLike = lazy.Regexp(`^(\w[\w.-]*@)?\w[\w.-]+:[\w~./][^:]*$`)

// isPlainRemote reports whether git reaches an address by itself, and runs nothing there that a command could write.
func isPlainRemote(address string, around Surroundings) bool {
	if !strings.Contains(address, "://") {
		isPath := address != "" && address[0] != '~' && address[0] != '-' && !strings.Contains(address, ":")
		return scpLike().MatchString(address) || (isPath && !around.IsWritable(address))
	}
	parsed, err := url.Parse(address)
	switch {
	case err != nil:
		return false
	case parsed.Scheme == "file":
		return parsed.Host == "" && !around.IsWritable(parsed.Path)
	}
	return slices.Contains([]string{"https", "http", "ssh", "git"}, parsed.Scheme) &&
		strings.HasPrefix(address, parsed.Scheme) && !strings.HasPrefix(address, parsed.Scheme+"://-")
}
