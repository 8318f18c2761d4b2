//go:build unix

package sandbox

import "golang.org/x/sys/unix"

// diskRoom returns the free and the whole size of the disk that holds a path, or zeros if that cannot be told.
func diskRoom(path string) (free, total int64) {
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil {
		return 0, 0
	}
	blockSize := int64(disk.Bsize) //nolint:unconvert // Its type differs by system.
	return int64(disk.Bavail) * blockSize, int64(disk.Blocks) * blockSize
}
