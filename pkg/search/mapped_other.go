//go:build !linux

package search

import "runtime"

// canIndex says that a file's stamp shows its changes at once, which the index relies on.
// Windows does not show that a file has changed until its writer closes it.
const canIndex = runtime.GOOS != "windows"

// mappedForWriting returns no inodes, since only Linux lists the files that programs have mapped.
func mappedForWriting() map[uint64]bool { return nil }
