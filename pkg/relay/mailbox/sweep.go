package mailbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// keptDays is well above any message's lifetime, so the ledger forgets only what has expired.
const keptDays = 7

// tornGrace is how long a torn file is left alone, since a program that syncs folders may still be writing it.
const tornGrace = 2 * time.Second

// reasonSuffix ends the name of the note beside a rejected file.
const reasonSuffix = ".reason.txt"

// setAsideIfFlawed moves a file to the rejected folder, beside a note of the reason, if that reason is a flaw. It
// follows no link out of the mailbox.
func (b *Box) setAsideIfFlawed(file string, reason error) {
	if _, isFlaw := errors.AsType[flaw](reason); !isFlaw {
		return
	}
	root, err := os.OpenRoot(b.dir)
	if err != nil {
		return
	}
	defer root.Close()
	info, err := root.Lstat(file)
	if err != nil {
		return
	}
	if errors.Is(reason, errTorn) && time.Since(info.ModTime()).Abs() < tornGrace {
		return
	}
	aside := rejectedFolder + "/" + newID() + "-" + reply.Prefix(path.Base(file), 150)
	if root.Rename(file, aside) == nil {
		note := fmt.Appendf(nil, "%s was set aside: %v.\n", reply.OneLine(file), reason)
		_ = root.WriteFile(aside+reasonSuffix, note, statefile.FileMode)
	}
}

// Sweep ends the messages that have expired or lost their worker, sets aside files that are no messages, and prunes.
func (b *Box) Sweep(ctx context.Context) {
	aliveByWorker := map[string]bool{}
	isAlive := func(worker string) bool {
		alive, isKnown := aliveByWorker[worker]
		if !isKnown {
			_, alive = b.alive(ctx, worker)
			aliveByWorker[worker] = alive
		}
		return alive
	}
	for _, folder := range []Status{Pending, Running} {
		for _, file := range b.files(folder) {
			if ctx.Err() != nil {
				return
			}
			name, ok := parseName(file)
			isClaimed := name.holder != ""
			switch {
			case !ok, name.queue == "", isClaimed != (folder == Running):
				b.setAsideIfFlawed(string(folder)+"/"+file, flaw("its name is not a message's"))
			case folder == Pending, name.holder == inboxHolder:
				b.load(ctx, folder, name)
			case !isAlive(name.holder):
				b.failOrphan(name)
			}
		}
	}
	b.Prune()
}

// Prune removes the files that are older than keptDays, at most once an hour. It goes by their names, and so leaves
// whatever the person has put there.
func (b *Box) Prune() {
	stamp := filepath.Join(b.private, "pruned")
	if !statefile.IsDue(stamp) || statefile.Stamp(stamp) != nil {
		return
	}
	b.pruneAfterKilledWorkers()
	for _, folder := range []Status{Completed, Failed, cancelFolder, tempFolder, rejectedFolder} {
		pruneFolder(b.path(string(folder)))
	}
	pruneFolder(b.ledgerFolder())
	pruneFolder(b.sentFolder())
}

// pruneFolder removes the mailbox's own files in a folder whose ids are older than keptDays.
func pruneFolder(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if isOwnFile(entry.Name()) && time.Since(timeOf(entry.Name())) > keptDays*statefile.Day {
			os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// isOwnFile reports whether a name is that of a file of the mailbox's, of such a file that was rejected, or of its
// note. All of these start with an id.
func isOwnFile(file string) bool {
	if _, ok := parseName(file); ok {
		return true
	}
	id, original, _ := strings.Cut(strings.TrimSuffix(file, reasonSuffix), "-")
	_, ok := parseName(original)
	return ok && idPattern().MatchString(id)
}

// ScratchPrefix starts the name of a job's scratch folder, which is in this side's own relay folder.
const ScratchPrefix = "job-"

// pruneAfterKilledWorkers removes what a worker removes itself when it ends in good order.
func (b *Box) pruneAfterKilledWorkers() {
	const age = keptDays * statefile.Day
	statefile.Prune(b.private, ScratchPrefix+"*", age)
	for _, lock := range statefile.Older(filepath.Join(b.private, workersFolder), "*", age) {
		statefile.RemoveLock(lock)
	}
	for _, beat := range statefile.Older(b.path(workersFolder), "*", age) {
		if _, isOurs := parseName(filepath.Base(beat)); isOurs {
			os.Remove(beat)
		}
	}
}
