package search

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
)

// canIndex says that a file's stamp shows its changes at once, which the index relies on.
const canIndex = true

// mappedForWriting returns the inodes that the person's programs have mapped as shared.
// Only the first write to a page of such a file changes its stamp.
func mappedForWriting() map[uint64]bool {
	const inodeField = 4
	inodes := map[uint64]bool{}
	tables, _ := filepath.Glob("/proc/[0-9]*/maps")
	for _, table := range tables {
		mappings, _ := os.ReadFile(table)
		for mapping := range bytes.Lines(mappings) {
			if bytes.Contains(mapping, []byte("w-s ")) || bytes.Contains(mapping, []byte("wxs ")) {
				inode, _ := strconv.ParseUint(string(bytes.Fields(mapping)[inodeField]), 10, 64)
				inodes[inode] = true
			}
		}
	}
	return inodes
}
