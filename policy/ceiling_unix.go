//go:build unix

package policy

import (
	"os"
	"runtime"
	"syscall"
)

// CeilingFile returns where the managed policy is, if there is one.
func CeilingFile() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/Drawbridge/policy.yaml"
	}
	return "/etc/drawbridge/policy.yaml"
}

// isAdministrators reports whether only root can change a file or a folder.
func isAdministrators(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	stat, isKnown := info.Sys().(*syscall.Stat_t)
	return isKnown && stat.Uid == 0 && info.Mode().Perm()&0o022 == 0
}
