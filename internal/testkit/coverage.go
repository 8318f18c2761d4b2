package testkit

import (
	"os"
	"testing"
)

const module = "github.com/drawbridge-mcp/drawbridge"

// coverageFolder returns the folder in which .ci/cover collects every process's counters, or "" if it does not run.
func coverageFolder() string { return os.Getenv("DRAWBRIDGE_TEST_COVERAGE") }

// SaveCoverage is for a test binary that has run as a bridge. Only a run of tests writes a test binary's counters,
// so it makes an empty one, whose report it hides. The process must end afterwards.
func SaveCoverage(m *testing.M) {
	folder := os.Getenv("GOCOVERDIR")
	if folder == "" || testing.CoverMode() == "" {
		return
	}
	os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	os.Args = []string{os.Args[0], "-test.run=^$", "-test.gocoverdir=" + folder}
	os.Stderr = os.Stdout
	m.Run()
}
