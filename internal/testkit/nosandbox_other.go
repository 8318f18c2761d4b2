//go:build !linux

package testkit

import "testing"

// WithoutSandbox skips the test on macOS. Windows has no sandbox to take away.
func WithoutSandbox(t testing.TB) []string {
	t.Helper()
	OnlyOn(t, "windows")
	return nil
}

// ServeWithoutSandbox has nothing to do here.
func ServeWithoutSandbox() {}

// UnderListener skips the test, since only Linux has listeners.
func UnderListener(t testing.TB) []string {
	t.Helper()
	t.Skip("only Linux has seccomp listeners")
	return nil
}
