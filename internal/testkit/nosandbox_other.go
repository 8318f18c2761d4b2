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
