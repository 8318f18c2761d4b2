package policy

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	// followInterval is how often an idle Follower looks at the config file.
	followInterval = 250 * time.Millisecond
	// settleTime is how long the file must stay the same before it counts. An editor may save it in several steps,
	// and a file that lacks its last lines can be valid and deny less.
	settleTime = 500 * time.Millisecond
)

// A Loaded is a policy, or the reason why the settings make none. With an error, the policy grants nothing.
type Loaded struct {
	*Policy
	Err error
}

// A Follower keeps a running program's policy in step with the config file. It is safe for concurrent use.
type Follower struct {
	source Source
	path   string

	mu      sync.Mutex
	current Loaded
	// lastValid is the latest policy that came with no error, or nil.
	lastValid *Policy
	// content is the file from which current was made, and stamp tells cheaply that the file is still the same.
	content configContent
	stamp   nofollow.Stamp
	// hadConfig says that lastValid was made from a file with something in it.
	hadConfig bool
	// ceilingInfo describes the managed policy's file as it was when it was read, and ceilingChecked is when that was
	// last found to be so.
	ceilingInfo    nofollow.Info
	ceilingChecked time.Time
	// unsettled is a change to the file that does not count yet, or nil.
	unsettled *pendingChange
}

// A pendingChange is a new content of the config file, and the time since which the file has not been touched.
type pendingChange struct {
	content configContent
	info    nofollow.Info
	since   time.Time
}

// A configContent is what one reading of the config file gave.
type configContent struct {
	data []byte
	err  error
}

// equals reports whether two readings gave the same bytes and the same error.
func (c configContent) equals(other configContent) bool {
	return bytes.Equal(c.data, other.data) && fmt.Sprint(c.err) == fmt.Sprint(other.err)
}

// Follow loads the settings, and returns the Follower that loads them again when the config file changes.
func Follow(source Source) *Follower {
	f := &Follower{source: source}
	if home, err := Home(); err == nil {
		f.path = Settings{Home: home}.ConfigFile()
		f.content.data, f.content.err = readConfig(f.path)
	}
	f.adopt(f.content)
	return f
}

// Current returns the policy in force. The same *Policy is returned until the settings differ.
// If the file has just changed, Current first waits for it to settle, so that what the person has changed
// binds the very next call. A file that is still changing after that leaves the policy as it was.
func (f *Follower) Current() Loaded {
	current, wait := f.check()
	if wait > 0 {
		time.Sleep(wait)
		current, _ = f.check()
	}
	return current
}

// Watch calls use with the policy in force several times a second, until ctx ends.
func (f *Follower) Watch(ctx context.Context, use func(Loaded)) {
	ticks := time.Tick(followInterval)
	for {
		select {
		case <-ticks:
			use(f.Current())
		case <-ctx.Done():
			return
		}
	}
}

// check adopts a file that has settled. For one that has not, it returns how long that will take.
func (f *Follower) check() (current Loaded, wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hasCeilingChanged() {
		f.adopt(f.content)
	}
	info, err := nofollow.StatTarget(f.path)
	isStillMissing := os.IsNotExist(err) && f.content.equals(configContent{})
	if f.path == "" || isStillMissing || err == nil && f.stamp.Holds(info) {
		f.unsettled = nil
		return f.current, 0
	}
	stamp := info.Stamp()
	var content configContent
	content.data, content.err = readConfig(f.path)
	if !content.equals(f.content) {
		if f.unsettled == nil || f.unsettled.info != info || !content.equals(f.unsettled.content) {
			f.unsettled = &pendingChange{content: content, info: info, since: time.Now()}
		}
		wait = settleTime - time.Since(f.unsettled.since)
		if wait > 0 {
			return f.current, wait
		}
		f.adopt(content)
	}
	f.stamp = stamp
	f.unsettled = nil
	return f.current, 0
}

// hasCeilingChanged reports whether the managed policy is another than before. It looks only now and then.
func (f *Follower) hasCeilingChanged() bool {
	if time.Since(f.ceilingChecked) < followInterval {
		return false
	}
	f.ceilingChecked = time.Now()
	info, _ := nofollow.StatTarget(CeilingFile()) // A missing file has the zero Info.
	return info != f.ceilingInfo
}

// adopt puts a content of the file in force.
func (f *Follower) adopt(content configContent) {
	f.ceilingInfo, _ = nofollow.StatTarget(CeilingFile())
	settings, err := f.source.settings(content)
	settings.liveHosts = new(atomic.Pointer[Hosts])
	settings.liveHosts.Store(&settings.AllowedHosts)
	next := Loaded{Policy: newAfter(f.lastValid, settings), Err: err}
	isBlank := len(bytes.TrimSpace(content.data)) == 0
	if err == nil && isBlank && f.hadConfig && !f.lastValid.Covers(next.Policy) {
		next.Policy = New(Settings{Home: settings.Home, ReadOnly: true})
		next.Err = fmt.Errorf("the config file %s is gone or empty, and more would be allowed without it", f.path)
	}
	if next.Err == nil {
		if f.lastValid != nil && f.lastValid.onlyGainsHosts(next.Settings) {
			f.lastValid.liveHosts.Store(&settings.AllowedHosts)
			next.Policy = f.lastValid
		}
		f.lastValid, f.hadConfig = next.Policy, !isBlank
	}
	f.content = content
	f.current = next
}

// onlyGainsHosts reports whether later settings are the same as these, apart from further hosts. Seatbelt has the ports
// of this machine in its rules, so there they count as a difference.
func (s Settings) onlyGainsHosts(later Settings) bool {
	had, has := *s.liveHosts.Load(), later.AllowedHosts
	s.AllowedHosts, s.liveHosts = nil, nil
	later.AllowedHosts, later.liveHosts = nil, nil
	return reflect.DeepEqual(s, later) && holdsAll(has, had, holdsHost) &&
		(runtime.GOOS != "darwin" || slices.Equal(had.LocalPorts(), has.LocalPorts()))
}
