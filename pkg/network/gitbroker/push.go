package gitbroker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// maxUpdates is how many refs one push may change.
const maxUpdates = 5000

// A push is what git asks a remote to change. See gitprotocol-pack(5).
type push struct {
	updates []update
	// options are those of `git push -o`.
	options []string
	// raw is all that was read to learn this.
	raw []byte
}

// An update moves one ref. The remote refuses it unless the ref is at old.
type update struct{ old, new, ref string }

func isZero(id string) bool { return strings.Trim(id, "0") == "" }

// updateLine captures the ids and the ref of an update.
var updateLine = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) (refs/[^\x00-\x20\x7f]+)$`)

var shallowLine = lazy.Regexp(`^shallow [0-9a-f]{40,64}$`)

// readPush reads a push up to its pack. One with no updates is git's way to end the exchange.
func readPush(from io.Reader) (p push, err error) {
	var raw bytes.Buffer
	from = io.TeeReader(from, &raw)
	lines, err := readSection(from)
	hasOptions := false
	for _, line := range lines {
		line, capabilities, _ := strings.Cut(line, "\x00")
		hasOptions = hasOptions || slices.Contains(strings.Fields(capabilities), "push-options")
		if parts := updateLine().FindStringSubmatch(line); parts != nil {
			p.updates = append(p.updates, update{old: parts[1], new: parts[2], ref: parts[3]})
		} else if !shallowLine().MatchString(line) {
			return push{}, errors.New("this push cannot be read, so it was not sent; a signed one needs unfenced")
		}
	}
	if err == nil && hasOptions {
		p.options, err = readSection(from)
	}
	p.raw = raw.Bytes()
	return p, err
}

// readSection returns the pkt-lines up to the next flush, without their line breaks.
func readSection(from io.Reader) (lines []string, err error) {
	const lengthSize = 4
	for len(lines) <= maxUpdates {
		digits := make([]byte, lengthSize)
		if _, err := io.ReadFull(from, digits); err != nil {
			return nil, err
		}
		length, err := strconv.ParseUint(string(digits), 16, 16)
		if err == nil && length == 0 {
			return lines, nil
		}
		if err != nil || length <= lengthSize {
			return nil, errNotGit
		}
		line := make([]byte, length-lengthSize)
		if _, err := io.ReadFull(from, line); err != nil {
			return nil, err
		}
		lines = append(lines, strings.TrimSuffix(string(line), "\n"))
	}
	return nil, fmt.Errorf("a push may change %d refs at most", maxUpdates)
}

// admitPush returns nil if a push to a repository may be sent. folder is where git runs. The approval is bound to the
// repository, and to each ref with both of its ids.
func (b *Broker) admitPush(ctx context.Context, repository, folder string, p push) error {
	if len(p.updates) == 0 {
		return nil
	}
	const maxDescribed = 20
	request := approval.Request{Kind: pushKind, Question: "Push to " + repository + "?"}
	var described []string
	isOrdinary := p.options == nil && len(p.updates) <= maxDescribed
	for i, u := range p.updates {
		var h history
		if i < maxDescribed && !isZero(u.new) {
			h = b.historyOf(ctx, folder, u)
		}
		description, isForced := describe(u, h)
		described, isOrdinary = append(described, description), isOrdinary && !isForced
		request.Standing = append(request.Standing, u.ref+" of "+repository+", unless it is forced")
	}
	for _, option := range p.options {
		described = append(described, "with the option "+option)
	}
	if !isOrdinary {
		request.Standing = nil
	}
	if b.isStanding(pushKind, request.Standing...) {
		return nil
	}
	request.Subject = strings.Join(described, "\n")
	return b.require("to push to "+repository, request)
}

// describe returns an update as the person is shown it. The protocol does not say whether it is forced, so it counts as
// forced unless its history proves that it loses nothing.
func describe(u update, h history) (description string, isForced bool) {
	const maxShown, maxSubject, shortID = 8, 72, 10
	switch {
	case isZero(u.new):
		return fmt.Sprintf("DELETE %s, which is at %s", u.ref, u.old), true
	case isZero(u.old):
		description = fmt.Sprintf("create %s at %s", u.ref, u.new)
	case h.reaches(u.new, u.old) && !strings.HasPrefix(u.ref, "refs/tags/"):
		description = fmt.Sprintf("move %s on\n  from %s\n  to   %s", u.ref, u.old, u.new)
	default:
		description, isForced = fmt.Sprintf(
			"FORCE %s, which may lose commits\n  from %s\n  to   %s",
			u.ref,
			u.old,
			u.new,
		), true
	}
	commits := h.from(u.new)
	for _, id := range commits[:min(len(commits), maxShown)] {
		description += "\n  " + id[:shortID] + " " + reply.Clip(h[id].subject, maxSubject)
	}
	if len(commits) > maxShown {
		description += fmt.Sprintf("\n  and %d more commits", len(commits)-maxShown)
	}
	return description, isForced
}
