package search

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
)

const canIndex = true

// mappedForWriting gives the inodes that the person's programs have mapped as shared.
// Only the first write to a page of such a file changes its stamp.
func mappedForWriting() map[uint64]bool {
	inodes := map[uint64]bool{}
	tables, _ := filepath.Glob("/proc/[0-9]*/maps")
	for _, table := range tables {
		mappings, _ := os.ReadFile(table)
		for mapping := range bytes.Lines(mappings) {
			if bytes.Contains(mapping, []byte("w-s ")) || bytes.Contains(mapping, []byte("wxs ")) {
				inode, _ := strconv.ParseUint(string(bytes.Fields(mapping)[4]), 10, 64)
				inodes[inode] = true
			}
		}
	}
	return inodes
}
