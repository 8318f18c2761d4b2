package intercept

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// umasks knows which permissions each thread withholds from the files that it makes. The kernel tells that only in a
// long text, so an answer is used for a moment, and until any command sets its umask.
type umasks struct {
	own uint32 // this process's

	thread          int
	umask           uint32
	readAt, changed time.Time
}

// of returns a thread's umask.
func (u *umasks) of(thread int) uint32 {
	// A call of umask is seen before it takes effect, so what is read just after one may be the old value.
	const life, settlesWithin = 20 * time.Millisecond, 5 * time.Millisecond
	now := time.Now()
	if u.thread != thread || now.Sub(u.readAt) > life || u.readAt.Sub(u.changed) < settlesWithin {
		u.thread, u.umask, u.readAt = thread, umaskOf(thread), now
	}
	return u.umask
}

// umaskOf asks the kernel for a thread's umask. If it gets no answer, it returns the strictest that is in use.
func umaskOf(thread int) uint32 {
	umask, err := strconv.ParseUint(statusField(thread, "Umask"), 8, 32)
	if err != nil {
		return 0o077
	}
	return uint32(umask)
}

// statusField returns one value of what the kernel says of a thread, or "".
func statusField(thread int, name string) string {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func noteUmask(r *request) error {
	r.umasks.changed = time.Now()
	return errGoOn
}

// create calls makeNew with a mode, so that what it makes at a place has the mode that the command would have got.
func (r *request) create(at place, mode, umask uint32, makeNew func(mode uint32) error) error {
	if umask == r.umasks.own {
		return makeNew(mode) // The kernel applies it, or the folder's access list in its place.
	}
	mode &^= umask
	if err := makeNew(mode); err != nil || mode&r.umasks.own == 0 {
		return err
	}
	made, err := at.Dir.Stat(at.Name)
	if err != nil {
		return err
	}
	return at.Dir.SetMode(at.Name, made.Mode|os.FileMode(mode&(unix.S_IRWXU|unix.S_IRWXG|unix.S_IRWXO)))
}
