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
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// keptDays is well above any message's lifetime, so the ledger forgets only what has expired.
const keptDays = 7

// settling is how long a torn file is left alone, since a program that syncs folders may still be writing it.
const settling = 2 * time.Second

const reasonSuffix = ".reason.txt"

// setAsideIfFlawed moves a file to the rejected folder, beside a note of the reason. It follows no link out of the mailbox.
func (b *Box) setAsideIfFlawed(file string, why error) {
	if _, isFlaw := errors.AsType[flaw](why); !isFlaw {
		return
	}
	root, err := os.OpenRoot(b.dir)
	if err != nil {
		return
	}
	defer root.Close()
	if info, err := root.Lstat(
		file,
	); err != nil ||
		errors.Is(why, errTorn) && time.Since(info.ModTime()).Abs() < settling {
		return
	}
	aside := rejectedFolder + "/" + newID() + "-" + reply.Prefix(path.Base(file), 150)
	if root.Rename(file, aside) == nil {
		_ = root.WriteFile(
			aside+reasonSuffix,
			fmt.Appendf(nil, "%s was set aside: %v.\n", reply.OneLine(file), why),
			statefile.FileMode,
		)
	}
}

// Sweep ends what has expired or lost its worker, and sets aside what is no message. Once an hour it prunes.
func (b *Box) Sweep(ctx context.Context) {
	alive := map[string]bool{}
	for _, folder := range []Status{Pending, Running} {
		for _, file := range b.files(folder) {
			switch at, ok := parseName(file); {
			case ctx.Err() != nil:
				return
			case !ok || at.queue == "" || (at.holder == "") != (folder == Pending):
				b.setAsideIfFlawed(string(folder)+"/"+file, flaw("its name is not a message's"))
			case folder == Pending, at.holder == inbox:
				b.load(ctx, folder, at)
			default:
				if _, isKnown := alive[at.holder]; !isKnown {
					_, alive[at.holder] = b.alive(ctx, at.holder)
				}
				if !alive[at.holder] {
					b.bury(at)
				}
			}
		}
	}
	b.Prune()
}

// Prune removes old files, at most once an hour. It goes by their names, and so leaves whatever the person has put there.
func (b *Box) Prune() {
	stamp := filepath.Join(b.private, "pruned")
	if !statefile.IsDue(stamp) || statefile.Stamp(stamp) != nil {
		return
	}
	b.pruneAfterKilledWorkers()
	for _, folder := range []string{
		b.path(string(Completed)), b.path(string(Failed)), b.path(cancelFolder), b.path(tempFolder), b.path(rejectedFolder), filepath.Join(b.private, "handled"),
	} {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			stamped, original, _ := strings.Cut(strings.TrimSuffix(entry.Name(), reasonSuffix), "-")
			_, isOurs := parseName(entry.Name())
			_, wasOurs := parseName(original)
			isOurs = isOurs || wasOurs && idPattern().MatchString(stamped)
			if isOurs && time.Since(timeOf(entry.Name())) > keptDays*statefile.Day {
				os.Remove(filepath.Join(folder, entry.Name()))
			}
		}
	}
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

// Counts are the sizes of the queues.
type Counts struct {
	Jobs       int `json:"jobsWaiting"`
	Running    int `json:"running"`
	ForCode    int `json:"waitingForCode"`
	ForDesktop int `json:"waitingForDesktop"`
	Completed  int `json:"completed"`
	Failed     int `json:"failed"`
	SetAside   int `json:"setAside"`
}

func (c Counts) String() string {
	return fmt.Sprintf("%s waiting, %d running, %d for Code, %d for Desktop, %d completed, %d failed, %d set aside",
		reply.Count(c.Jobs, "job"), c.Running, c.ForCode, c.ForDesktop, c.Completed, c.Failed, c.SetAside)
}

// Count goes by the files' names. It needs no key, and changes nothing.
func Count(s policy.Settings) Counts {
	b := &Box{dir: Dir(s)}
	c := Counts{
		Completed: len(b.files(Completed)),
		Failed:    len(b.files(Failed)),
		SetAside:  len(b.files(rejectedFolder)) / 2,
	}
	for _, folder := range []Status{Pending, Running} {
		for _, file := range b.files(folder) {
			switch at, _ := parseName(file); {
			case at.queue == "":
			case at.queue == Code:
				c.ForCode++
			case at.queue == Desktop:
				c.ForDesktop++
			case folder == Pending:
				c.Jobs++
			default:
				c.Running++
			}
		}
	}
	return c
}
