package recording

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// BuiltFolder is where a recording keeps the results of earlier builds. The store may erase it at any time to make
// room, so that builds never crowd out the person's own files.
const BuiltFolder = "built"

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

// setBuiltAside moves into BuiltFolder the large files that the command has built anew: the programs that it replaced,
// and what it replaced or removed in a folder of output that it also wrote to.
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
		if (f.After != nil && r.isCompiled(f.Before.Slot)) || (len(isRebuilt) > 0 && isRebuilt[r.outputFolderOf(f.Path())]) {
			slot := filepath.Join(BuiltFolder, f.Before.Slot)
			_ = r.folder.Mkdir(BuiltFolder, statefile.FolderMode) // It may be there already.
			if os.Rename(r.folder.Join(f.Before.Slot), r.folder.Join(slot)) == nil {
				f.Before.Slot = filepath.ToSlash(slot)
			}
		}
	}
}

// isCompiled reports whether a slot holds a program or a library.
func (r *Recording) isCompiled(slot string) bool {
	file, _, err := r.folder.Open(slot, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 8))
	return slices.ContainsFunc(compiledStarts, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// isBuilt reports whether a slot lies in BuiltFolder, and so may be gone.
func isBuilt(slot string) bool { return strings.HasPrefix(slot, BuiltFolder+"/") }
