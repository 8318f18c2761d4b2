package gitconfig

import (
	"bytes"
	"slices"
	"strings"
)

// inert are the settings that ordinary work writes into a repository, none of which names a program to run.
var inert = strings.Fields(`
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks
	core.precomposeunicode core.autocrlf core.eol core.safecrlf core.quotepath core.sparsecheckout
	core.sparsecheckoutcone
	core.worktree extensions.objectformat extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees
	user.name user.email commit.gpgsign tag.gpgsign init.defaultbranch pull.rebase pull.ff push.default
	push.autosetupremote
	remote.url remote.pushurl remote.fetch remote.push remote.mirror remote.tagopt remote.promisor
	remote.partialclonefilter
	remote.gh-resolved branch.remote branch.merge branch.rebase branch.pushremote branch.description
	branch.vscode-merge-base
	submodule.url submodule.active index.sparse gc.auto maintenance.auto lfs.repositoryformatversion`)

// Tame returns a repository's config without what could run code, apart from what an
// earlier version held already. It returns data itself if that is safe as it stands.
func Tame(data, earlier []byte) []byte {
	before, _ := Parse(earlier)
	entries, err := Parse(data)
	kept := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		return !slices.Contains(before, e) && (!slices.Contains(inert, e.Name()) || strings.Contains(e.Value, "ext::"))
	})
	if err != nil || len(kept) < len(entries) {
		return Format(kept)
	}
	for line := range bytes.Lines(data) {
		// Git might read such a line otherwise than we do.
		if bytes.ContainsAny(line, "\\\r\x00") && !bytes.Contains(earlier, line) {
			return Format(kept)
		}
	}
	return data
}
