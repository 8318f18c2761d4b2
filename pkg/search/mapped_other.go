//go:build !linux

package search

import "runtime"

// Windows does not show that a file has changed until its writer closes it.
const canIndex = runtime.GOOS != "windows"

func mappedForWriting() map[uint64]bool { return nil }
