//go:build unix

package sandbox

import "golang.org/x/sys/unix"

// SystemVersion names the kernel and its build.
func SystemVersion() string {
	var names unix.Utsname
	_ = unix.Uname(&names) // It cannot fail.
	return unix.ByteSliceToString(names.Sysname[:]) + " " + unix.ByteSliceToString(names.Release[:]) + " " +
		unix.ByteSliceToString(names.Version[:])
}
