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
	// setIn is the connection whose server is known to be in path.
	setIn any
}

// A folderCall is a call to one of folderTools.
type folderCall struct {
	// connection identifies one run of the server: it is a *link or a *session.
	connection any
	tool       string
	// arguments returns the JSON of the call's arguments.
	arguments func() string
	// send makes the call, and enter makes one to change_directory. Each returns the result.
	send  func() (gjson.Result, error)
	enter func(path string) (gjson.Result, error)
}

// usesFolder reports whether the meaning of a tool's calls depends on the working folder.
func usesFolder(tool string) bool { return slices.Contains(folderTools, tool) }

// changeDirectoryParams returns the params of the tool call that sends the shell to path.
func changeDirectoryParams(path string) Object {
	return Object{"name": changeDirectory, "arguments": Object{"path": path}}
}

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
		w.path = path
		w.setIn = c.connection
	}
	return result, err
}

// A lostFolderError says that a call was not made, since it would have run in the wrong folder.
type lostFolderError struct{ path, reason string }

func (e *lostFolderError) Error() string {
	return fmt.Sprintf("nothing was run: the shell was restarted, and cannot return to %s (%s); "+
		"call change_directory with a full path", e.path, e.reason)
}

// restore sends a restarted shell to the remembered folder, unless the call itself chooses one by its full path.
// The caller holds w.mu.
func (w *workingFolder) restore(ctx context.Context, c folderCall) error {
	if w.path == "" || w.setIn == c.connection || c.tool == changeDirectory && hasFullPath(c.arguments()) {
		return ctx.Err()
	}
	result, err := c.enter(w.path)
	if err != nil {
		return fmt.Errorf("nothing was run, since the working folder could not be set again: %w", err)
	}
	if reply := result.Get("content.0.text").Str; reply != enteredPrefix+w.path {
		return &lostFolderError{path: w.path, reason: reply}
	}
	w.setIn = c.connection
	return nil
}

// hasFullPath reports whether the arguments, which may come in a JSON string, have a path that does not depend on the
// working folder. It takes the spelling of any system, since the server may be on another.
func hasFullPath(arguments string) bool {
	path := gjson.Get(gjson.Parse(arguments).String(), "path").Str
	return strings.IndexAny(path, `/\~`) == 0 || strings.Index(path, ":") == 1
}
