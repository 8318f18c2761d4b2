//go:build !linux

package main

import (
	"errors"
	"testing"
)

func exchange(_, _ string) error { return errors.ErrUnsupported }

// flipPaths does nothing, since only Linux has a listener to get past.
func flipPaths(_, _ string) {}

// watchOpens is never called, for the same reason.
func watchOpens(*testing.T, ...string) func() bool { return nil }
