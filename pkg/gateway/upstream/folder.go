package upstream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

const (
	changeDirectory = "change_directory"
	// enteredPrefix starts the reply of change_directory, and the full path follows it.
	enteredPrefix = "Commands now run in "
)

// folderTools are those of shell-bridge whose meaning depends on its working folder.
var folderTools = []string{changeDirectory, "get_current_directory", "run_command", "run_background"}

// A workingFolder remembers where a client has sent shell-bridge, and sends a restarted one there again. Otherwise
// `rm build` would silently act on another folder. It is safe for concurrent use.
type workingFolder struct {
	mu   sync.Mutex
	path string
	// setIn is the life of the server that is known to be in path.
	setIn any
}

// A folderCall is a call to one of folderTools, in one life of a server.
type folderCall struct {
	life any
	tool string
	// arguments returns the JSON of the call's arguments.
	arguments func() string
	// send makes the call, and enter makes one to change_directory. Each returns the result.
	send  func() (gjson.Result, error)
	enter func(path string) (gjson.Result, error)
}

func usesFolder(tool string) bool { return slices.Contains(folderTools, tool) }

// call makes a call in the folder that the client last chose, or else not at all.
func (w *workingFolder) call(ctx context.Context, c folderCall) (gjson.Result, error) {
	w.mu.Lock()
	if err := w.restore(ctx, c); err != nil {
		w.mu.Unlock()
		return gjson.Result{}, err
	}
	if c.tool != changeDirectory {
		w.mu.Unlock()
		return c.send()
	}
	defer w.mu.Unlock()
	result, err := c.send()
	if path, entered := strings.CutPrefix(result.Get("content.0.text").Str, enteredPrefix); entered {
		w.path, w.setIn = path, c.life
	}
	return result, err
}

// A lostFolderError says that a call was not made, since it would have run in the wrong folder.
type lostFolderError struct{ path, reason string }

func (e *lostFolderError) Error() string {
	return fmt.Sprintf("nothing was run: the shell was restarted, and cannot return to %s (%s); "+
		"call change_directory with a full path", e.path, e.reason)
}

func (w *workingFolder) restore(ctx context.Context, c folderCall) error {
	if w.path == "" || w.setIn == c.life || c.tool == changeDirectory && hasFullPath(c.arguments()) {
		return ctx.Err()
	}
	result, err := c.enter(w.path)
	if err != nil {
		return fmt.Errorf("nothing was run, since the working folder could not be set again: %w", err)
	}
	if reply := result.Get("content.0.text").Str; reply != enteredPrefix+w.path {
		return &lostFolderError{path: w.path, reason: reply}
	}
	w.setIn = c.life
	return nil
}

// hasFullPath takes the spelling of any system, since the server may be on another. Arguments may come in a string.
func hasFullPath(arguments string) bool {
	path := gjson.Get(gjson.Parse(arguments).String(), "path").Str
	return strings.IndexAny(path, `/\~`) == 0 || strings.Index(path, ":") == 1
}
