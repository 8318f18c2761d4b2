package statefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Day is the unit of the limits on what is kept.
const Day = 24 * time.Hour

// Older returns the paths of the entries in a folder whose names match a filepath.Match pattern, and which have not
// been modified for longer than age.
func Older(folder, pattern string, age time.Duration) (paths []string) {
	entries, _ := os.ReadDir(folder) // A folder that cannot be listed has nothing to prune.
	for _, entry := range entries {
		if matches, _ := filepath.Match(pattern, entry.Name()); !matches {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// Prune removes what Older returns. What cannot be removed waits for the next time.
func Prune(folder, pattern string, age time.Duration) {
	for _, path := range Older(folder, pattern, age) {
		_ = os.RemoveAll(path)
	}
}

// IsDue reports whether hourly work is due, by the time of a stamp file that Stamp renews.
func IsDue(stamp string) bool {
	info, err := os.Stat(stamp)
	return err != nil || time.Since(info.ModTime()).Abs() >= time.Hour
}

// Stamp notes that the work of IsDue has been done.
func Stamp(stamp string) error { return os.WriteFile(stamp, nil, FileMode) }

// Size returns the bytes in a file, or in all the files below a folder. It follows no link, and leaves out what it
// cannot read.
func Size(path string) (total int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
