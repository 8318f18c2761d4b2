package statefile

import (
	"context"
	"fmt"
	"time"
)

const (
	// A waiter looks at the holder this often at first, and less often as the wait goes on.
	lookInterval = 100 * time.Millisecond
	// A holder counts as suspended after this many looks in a row, since a profiler or a CPU limiter stops one briefly.
	suspendedLooks = 3
)

// A Holder is a process that holds a lock.
type Holder struct {
	PID       int
	Program   string
	Suspended bool
}

// A HeldError says that a wait for a lock was given up.
type HeldError struct {
	Path string
	// Holder is zero if the system does not tell who it is.
	Holder Holder
	// cause is the context's error. It is nil if the wait ended because the holder is suspended.
	cause error
}

// Error names the holder, if it is known, and says what to do next.
func (e *HeldError) Error() string {
	h := e.Holder
	switch {
	case h.PID == 0:
		return fmt.Sprintf("another program has kept %s locked; try again", e.Path)
	case h.Suspended:
		return fmt.Sprintf("%s is locked by %s (pid %d), which is suspended; the person can resume it with "+
			"`kill -CONT %[3]d`, or end it", e.Path, h.Program, h.PID)
	default:
		return fmt.Sprintf("%s (pid %d) has kept %s locked; try again", h.Program, h.PID, e.Path)
	}
}

// Unwrap returns the context's error, or nil if the holder is suspended.
func (e *HeldError) Unwrap() error { return e.cause }

// Await is Acquire's wait, for the locks that a library takes on path. It calls try until that is done or fails.
// holderPID returns the process that is in the way, or zero. Await does not open path, since closing it would drop
// the library's locks.
func Await(ctx context.Context, path string, try func() (done bool, err error), holderPID func() int) error {
	findHolder := func() Holder {
		if pid := holderPID(); pid > 0 {
			return describeProcess(pid)
		}
		return systemHolder(path)
	}
	return (&waiter{path: path, findHolder: findHolder}).await(ctx, try)
}

// A waiter polls a lock, and watches its holder meanwhile.
type waiter struct {
	path       string
	findHolder func() Holder

	// last is the holder at the latest look, and looks counts how often in a row it was the same.
	// They outlast a wait that failed, so the next one fails at once if nothing has changed.
	last  Holder
	looks int
}

// await calls try until it is done or fails. It returns a *HeldError when ctx ends or the holder stays suspended.
func (w *waiter) await(ctx context.Context, try func() (bool, error)) error {
	began, nextLook := time.Now(), lookInterval
	if w.isStuck() {
		nextLook = 0
	}
	for {
		if done, err := try(); done || err != nil {
			w.looks = 0
			return err
		}
		waited := time.Since(began)
		if waited >= nextLook {
			w.look()
			nextLook = waited + max(lookInterval, waited/20)
		}
		if w.isStuck() {
			return &HeldError{Path: w.path, Holder: w.last}
		}
		// Most waits are for a few writes, and some for a whole scan.
		select {
		case <-time.After(min(200*time.Microsecond+waited/100, 50*time.Millisecond)):
		case <-ctx.Done():
			return &HeldError{Path: w.path, Holder: w.last, cause: ctx.Err()}
		}
	}
}

// look finds the lock's holder, and counts how often in a row it has been the same.
func (w *waiter) look() {
	holder := w.findHolder()
	if holder != w.last {
		w.last, w.looks = holder, 0
	}
	w.looks++
}

// isStuck reports whether the holder has been suspended for so long that waiting is of no use.
func (w *waiter) isStuck() bool { return w.last.Suspended && w.looks >= suspendedLooks }
