//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// changeThroughMap changes a file's first byte in memory, after the file has been closed.
func changeThroughMap(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if file.Close() != nil || err != nil {
		return err
	}
	mapped[0]++
	return unix.Munmap(mapped)
}
