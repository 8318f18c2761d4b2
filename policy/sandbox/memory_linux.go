package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sharedMemoryFolder is the worker's own under bubblewrap, and closed to commands under Landlock.
const sharedMemoryFolder = "/dev/shm"

// A memoryMark is the state of shared memory when a command began. What has come since counts against the command.
type memoryMark struct {
	began time.Time
	// inSystem is the least that all shared memory of the machine has been since.
	inSystem int64
}

func markMemory() memoryMark { return memoryMark{began: time.Now(), inSystem: systemSharedMemory()} }

func systemSharedMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int64(info.Sharedram) * int64(info.Unit)
}

// exceedsMemory reports whether a command, with these processes, holds at least the plan's limit.
func (f *family) exceedsMemory(pids []int, p *plan) bool {
	// The quick figures count too much: a page that forked processes share once for each, and other programs' files.
	inSystem := systemSharedMemory()
	f.mark.inSystem = min(f.mark.inSystem, inSystem)
	unmapped := inSystem - f.mark.inSystem
	isFolderFull := false
	if p.Mechanism == Bubblewrap { // This figure holds even if another program has just freed as much.
		free, total := diskRoom(sharedMemoryFolder)
		unmapped = max(unmapped, total-free)
		isFolderFull = total > 0 && free == 0
	}
	upperBound := memoryOf(pids, "status", "RssAnon:", "RssShmem:", "VmSwap:") + unmapped
	if upperBound < p.MaxMemory*9/10 {
		return false
	}
	// A file in memory counts whether or not it is mapped, but only once.
	inFiles := unnamedFiles(pids)
	if p.Mechanism == Bubblewrap {
		f.mark.eachNewFile(func(_ string, size int64) { inFiles += size })
		f.mark.eachNewSegment(func(_ int, size int64) { inFiles += size })
	}
	if isFolderFull && inFiles > 0 { // With what earlier commands left there, it has reached the limit.
		return true
	}
	shared := max(memoryOf(pids, "smaps_rollup", "Pss_Shmem:"), inFiles)
	return memoryOf(pids, "smaps_rollup", "Pss_Anon:", "SwapPss:")+shared >= p.MaxMemory
}

// freeMemory removes the shared memory that would outlast a killed command.
func (f *family) freeMemory(p *plan) {
	if p.Mechanism != Bubblewrap {
		return
	}
	if folder, err := os.OpenRoot(sharedMemoryFolder); err == nil {
		defer folder.Close()
		f.mark.eachNewFile(func(name string, _ int64) { _ = folder.Remove(name) })
	}
	f.mark.eachNewSegment(func(id int, _ int64) { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) })
}

// eachNewFile visits the files below /dev/shm that have been written since the mark, by their paths from there.
func (m memoryMark) eachNewFile(visit func(name string, size int64)) {
	_ = filepath.Walk(sharedMemoryFolder, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			if stat, _ := info.Sys().(*syscall.Stat_t); time.Unix(stat.Ctim.Unix()).After(m.began) {
				visit(strings.TrimPrefix(path, sharedMemoryFolder+"/"), allocated(stat))
			}
		}
		return nil
	})
}

// eachNewSegment visits the System V segments that have been made since the mark.
func (m memoryMark) eachNewSegment(visit func(id int, size int64)) {
	const idField, madeField, residentField = 1, 13, 14
	table, _ := os.ReadFile("/proc/sysvipc/shm")
	for line := range strings.Lines(string(table)) {
		var id int
		var made, resident int64
		if fields := strings.Fields(line); len(fields) > residentField {
			_, err := fmt.Sscan(fields[idField]+" "+fields[madeField]+" "+fields[residentField], &id, &made, &resident)
			if err == nil && made >= m.began.Unix() {
				visit(id, resident)
			}
		}
	}
}

// unnamedFiles returns the size of the files from memfd_create that these processes have open.
func unnamedFiles(pids []int) (total int64) {
	counted := map[uint64]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			var stat syscall.Stat_t
			target, _ := os.Readlink(descriptor)
			if strings.HasPrefix(target, "/memfd:") && syscall.Stat(descriptor, &stat) == nil && !counted[stat.Ino] {
				counted[stat.Ino] = true
				total += allocated(&stat)
			}
		}
	}
	return total
}

// allocated returns the bytes that a file really takes, which for a sparse one are fewer than its size.
func allocated(stat *syscall.Stat_t) int64 {
	const blockSize = 512
	return stat.Blocks * blockSize
}

// memoryOf adds up some fields of one of the files in /proc/PID. A process that keeps its file closed is counted by
// its status, once: with the field for its private memory.
func memoryOf(pids []int, file string, fields ...string) (total int64) {
	for _, pid := range pids {
		figures, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		if errors.Is(err, os.ErrPermission) && fields[0] == "Pss_Anon:" {
			total += memoryOf([]int{pid}, "status", "RssAnon:")
		}
		for _, field := range fields {
			var kilobytes int64
			_, value, _ := strings.Cut(string(figures), field)
			_, _ = fmt.Sscan(value, &kilobytes)
			total += kilobytes << 10
		}
	}
	return total
}

func physicalMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit)
}
