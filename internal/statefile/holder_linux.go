package statefile

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// signLock has nothing to do, because Linux itself lists who holds each lock.
func signLock(*os.File) {}

// lockHolder returns another process that holds a Lock's file, or the zero Holder.
func lockHolder(path string) Holder { return systemHolder(path) }

// systemHolder returns another process that has an exclusive lock on a file, or the zero Holder.
func systemHolder(path string) Holder {
	file, err := os.Stat(path)
	if err != nil {
		return Holder{}
	}
	locks, _ := os.ReadFile("/proc/locks") // Without it, the holder is unknown.
	for line := range strings.Lines(string(locks)) {
		if pid, holds := holderIn(line, file); holds {
			return describeProcess(pid)
		}
	}
	return Holder{}
}

// holderIn reads a line such as "1: FLOCK ADVISORY WRITE 4711 08:01:131 0 EOF", where 08:01 is the device and 131
// the inode.
func holderIn(line string, file os.FileInfo) (pid int, holds bool) {
	fields := strings.Fields(line)
	stat := file.Sys().(*syscall.Stat_t)
	if len(fields) < 6 || fields[3] != "WRITE" {
		return 0, false
	}
	device, isSameInode := strings.CutSuffix(fields[5], ":"+strconv.FormatUint(stat.Ino, 10))
	pid, _ = strconv.Atoi(fields[4])
	if !isSameInode || pid <= 0 || pid == os.Getpid() {
		return 0, false
	}
	// On btrfs and overlayfs, stat gives another device than the list does.
	return pid, device == fmt.Sprintf("%02x:%02x", unix.Major(stat.Dev), unix.Minor(stat.Dev)) || hasOpen(pid, file)
}

// hasOpen reports whether a process has a file open.
func hasOpen(pid int, file os.FileInfo) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		if isAt(file, descriptor) {
			return true
		}
	}
	return false
}

// describeProcess returns the name and state of a process, or the zero Holder if it has ended.
func describeProcess(pid int) Holder {
	// The file starts as "4711 (name) S", and the name may hold anything.
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(data)
	start, end := strings.Index(stat, "("), strings.LastIndex(stat, ") ")
	if start < 0 || end < start {
		return Holder{}
	}
	state := stat[end+len(") "):]
	holder := Holder{
		PID:       pid,
		Program:   stat[start+1 : end],
		Suspended: strings.HasPrefix(state, "T") || strings.HasPrefix(state, "t"), // by a signal, or by a debugger
	}
	// That name is cut at 15 bytes.
	if program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil {
		holder.Program = strings.TrimSuffix(filepath.Base(program), " (deleted)")
	}
	return holder
}
