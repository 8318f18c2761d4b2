//go:build unix

package main

import (
	"fmt"
	"os"
	"syscall"
)

// handOver replaces this process with a program, so that every signal reaches the program and none leaves it behind.
// It returns only if the program cannot be started.
func handOver(path string, args []string) error {
	err := syscall.Exec(path, append([]string{path}, args...), os.Environ())
	return fmt.Errorf("%s cannot be started: %w", path, err)
}
