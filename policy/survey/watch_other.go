//go:build !linux

package survey

// A watcher watches nothing here, so every folder is polled.
type watcher struct{}

func newWatcher() *watcher                          { return &watcher{} }
func (*watcher) add(string, int) int                { return 0 }
func (*watcher) remove(int)                         {}
func (*watcher) drain(func(int, string, bool)) bool { return true }
func (*watcher) close()                             {}

func seesAllChanges(string) bool { return false }
