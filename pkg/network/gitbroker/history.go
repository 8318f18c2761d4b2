package gitbroker

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A history has commits by their ids. A command can write anything into its repository, so a commit is in it only if
// its content has that id.
type history map[string]commit

type commit struct {
	parents []string
	subject string
}

// historyOf returns the commits that an update would send. They are read by a git inside the fence, and what that
// cannot give is missing.
func (b *Broker) historyOf(ctx context.Context, folder string, u update) history {
	const timeout = 20 * time.Second
	const script = `stop=$1 start=$2; shift 2
git "$@" rev-list --max-count=20000 $start --not $stop | git "$@" cat-file --batch`
	place, err := b.policy.Folder(folder)
	if err != nil {
		return nil
	}
	stop := u.old
	if isZero(stop) {
		stop = "--remotes"
	}
	argv := append(
		[]string{"/bin/sh", "-c", script + " 2>/dev/null", "sh", stop, u.new},
		gitconfig.SafeOptions(false)...)
	process, err := b.fence.Start(ctx, sandbox.Command{Argv: argv, Dir: place.Path})
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, process.Kill)()
	h := readHistory(process.Output)
	process.Output.Close()
	process.Wait()
	process.Kill()
	process.WaitAll()
	return h
}

// readHistory reads what `git cat-file --batch` prints, up to the first thing that is not a sound commit.
func readHistory(batch io.Reader) history {
	const maxCommitSize = 1 << 20
	h, reader := history{}, bufio.NewReader(batch)
	for {
		var id string
		var size int
		line, err := reader.ReadSlice('\n')
		if err == nil {
			_, err = fmt.Sscanf(string(line), "%s commit %d", &id, &size)
		}
		if err != nil || size < 0 || size > maxCommitSize {
			return h
		}
		content := make([]byte, size+1) // A line break follows it.
		if _, err := io.ReadFull(reader, content); err != nil || !hasID(content[:size], id) {
			return h
		}
		h[id] = parseCommit(string(content[:size]))
	}
}

// hasID reports whether a commit's content has an id, of either length.
func hasID(content []byte, id string) bool {
	object := append(fmt.Appendf(nil, "commit %d\x00", len(content)), content...)
	return id == fmt.Sprintf("%x", sha1.Sum(object)) || id == fmt.Sprintf("%x", sha256.Sum256(object))
}

// parseCommit returns a commit's parents, which are the lines right after its tree, and the first line of its message.
func parseCommit(content string) (c commit) {
	head, message, _ := strings.Cut(content, "\n\n")
	c.subject, _, _ = strings.Cut(message, "\n")
	for _, line := range strings.Split(head, "\n")[1:] {
		parent, isParent := strings.CutPrefix(line, "parent ")
		if !isParent {
			break
		}
		c.parents = append(c.parents, parent)
	}
	return c
}

// from returns the ids of a commit and of its ancestors, as far as the history has them, the nearest first.
func (h history) from(id string) (ids []string) {
	isSeen := map[string]bool{}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		if c, isKnown := h[queue[0]]; isKnown && !isSeen[queue[0]] {
			isSeen[queue[0]], ids, queue = true, append(ids, queue[0]), append(queue, c.parents...)
		}
	}
	return ids
}

// reaches reports whether the history proves that one commit descends from another.
func (h history) reaches(descendant, ancestor string) bool {
	return slices.ContainsFunc(
		h.from(descendant),
		func(id string) bool { return slices.Contains(h[id].parents, ancestor) },
	)
}
