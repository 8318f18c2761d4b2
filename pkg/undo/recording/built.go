package recording

import (
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// BuiltFolder is where a recording keeps the results of earlier builds, and earlier versions of databases. The store
// may erase it at any time to make room, so that these never crowd out the person's own files.
const BuiltFolder = "built"

// minDatabase is the size from which a file that is changed in place counts as a database, or a log.
const minDatabase = 8 << 20

// outputFolders are the usual names of the folders that a build fills.
var outputFolders = strings.Fields("build dist out target obj coverage .next .nuxt .output .svelte-kit .turbo .gradle")

// compiledStarts are the first bytes of programs and libraries: ELF, Mach-O, Windows, WebAssembly and ar.
var compiledStarts = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90", "\x00asm", "!<arch>"}

// outputFolderOf returns the folder of a build's output that a path lies in, or "".
func (r *Recording) outputFolderOf(path string) string {
	for folder := filepath.Dir(path); r.isBelowRoot(folder); folder = filepath.Dir(folder) {
		if slices.Contains(outputFolders, filepath.Base(folder)) {
			return folder
		}
	}
	return ""
}

// setBuiltAside moves into BuiltFolder the databases that the command has changed, and the large files that it has
// built anew: the programs that it replaced, and what it replaced or removed in a folder of output that it also wrote
// to.
func (r *Recording) setBuiltAside(files []File) {
	const minSize = 64 << 10 // Sources are smaller, and some lie in a folder that is called build.
	isLarge := func(f File) bool { return f.Before != nil && f.Before.Slot != "" && f.Before.Size >= minSize }
	if !slices.ContainsFunc(files, isLarge) {
		return
	}
	isRebuilt := map[string]bool{}
	for _, f := range files {
		if f.After != nil && f.After.Mode.IsRegular() {
			isRebuilt[r.outputFolderOf(string(f.To))] = true
		}
	}
	delete(isRebuilt, "")
	for _, f := range files {
		if !isLarge(f) || f.Before.Shared != 0 {
			continue
		}
		livesOn := f.After != nil &&
			((r.isDatabase[f.Before.Slot] && f.After.Size >= f.Before.Size) || r.isCompiled(f.Before.Slot))
		if livesOn || (len(isRebuilt) > 0 && isRebuilt[r.outputFolderOf(f.Path())]) {
			slot := BuiltFolder + "/" + path.Base(f.Before.Slot)
			_ = r.folder.Mkdir(BuiltFolder, statefile.FolderMode) // It may be there already.
			if ondisk.Rename(r.slotPath(f.Before.Slot), r.slotPath(slot)) == nil {
				f.Before.Slot = slot
			}
		}
	}
}

// isCompiled reports whether a slot holds a program or a library.
func (r *Recording) isCompiled(slot string) bool {
	file, _, err := nofollow.Open(r.slotPath(slot), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 8))
	return slices.ContainsFunc(compiledStarts, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// isBuilt reports whether a slot lies in BuiltFolder, and so may be gone.
func isBuilt(slot string) bool { return strings.HasPrefix(slot, BuiltFolder+"/") }
