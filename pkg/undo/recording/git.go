package recording

import (
	"path/filepath"
	"slices"
	"strings"
)

// GitFolderOf returns the .git folder that a path is or lies in, or "".
func GitFolderOf(path string) string {
	const name = separator + ".git"
	if at := strings.Index(path+separator, name+separator); at >= 0 {
		return path[:at+len(name)]
	}
	return ""
}

// isGitObject reports whether a path is or lies in the objects of a repository, its submodules or Git LFS.
func isGitObject(path string) bool {
	folder := GitFolderOf(path)
	names := strings.Split(path[len(folder):], separator)
	at := slices.Index(names, "objects")
	return folder != "" && at >= 0 && !slices.Contains(names[:at], "refs") && !slices.Contains(names[:at], "logs")
}

// isGitNote reports whether a path is one of the notes that git leaves of its last command. A later one may stay when
// the refs go back, since an editor fetches in the background.
func isGitNote(path string) bool {
	return GitFolderOf(path) != "" &&
		slices.Contains([]string{"FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"}, filepath.Base(path))
}
