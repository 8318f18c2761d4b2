package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// repeat calls do with 0, 1, 2 and so on, until the function that it returns is called.
func repeat(do func(n int)) (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; !stopped.Load(); n++ {
			do(n)
		}
	})
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

func openToAppend(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	testkit.Check(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

// inMemory starts a bridge whose files and state are on a drive with no waits, where a race is met most often.
func inMemory(t *testing.T) *bridgetest.Bridge {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Home, w.Dir = testkit.OtherDrive(t), testkit.OtherDrive(t)
	return bridgetest.Start(w)
}

// toggle makes the line that starts with "mark" longer or shorter, and reports whether the edit landed.
func toggle(b *bridgetest.Bridge, path string) bool {
	change := edit(path, "mark\n", "mark, now longer\n")
	if !strings.HasPrefix(b.Read(path), "mark\n") {
		change = edit(path, "mark, now longer\n", "mark\n")
	}
	return !b.Try("edit_file", change).IsError
}

func TestRaceAnEditorsSaveByRenameIsNeverLost(t *testing.T) {
	b := inMemory(t)
	path := b.Write("a.txt", "mark\n")
	for round := range testkit.Rounds(1500, 15_000) {
		saved := fmt.Sprintf("save %d\n", round)
		draft := b.Write("draft", "mark\n"+saved)
		renamed := make(chan error)
		go func() {
			// A sleep is too coarse to land between two system calls of the bridge.
			for began := time.Now(); time.Since(began) < time.Duration(round%500)*2*time.Microsecond; {
				continue
			}
			renamed <- os.Rename(draft, path)
		}()
		toggle(b, path)
		testkit.Check(t, <-renamed)
		testkit.Contains(t, b.Read(path), saved)
	}
	testkit.Equal(t, len(b.Snapshot(".")), 2)
}

func TestRaceALineThatAShellAppendsIsNeverLost(t *testing.T) {
	for _, kind := range []string{"replaced", "hard-linked"} {
		t.Run(kind, func(t *testing.T) {
			b := inMemory(t)
			path := b.Write("a.txt", "mark\n")
			if kind == "hard-linked" { // Such a file is written in place.
				testkit.Check(t, os.Link(path, b.Path("twin.txt")))
			}
			landed := 0
			for range testkit.Rounds(15, 150) {
				b.Write(path, "mark\n")
				lines := 0
				stop := repeat(func(n int) {
					time.Sleep(time.Duration(n%10) * 100 * time.Microsecond)
					if err := appendLine(path, n); err != nil {
						t.Error(err)
					}
					lines++
				})
				for range 100 {
					if toggle(b, path) {
						landed++
					}
				}
				stop()
				checkEveryLine(t, b.Read(path), lines)
			}
			if landed == 0 {
				t.Fatal("every edit was refused")
			}
		})
	}
}

// appendLine does what a shell's >> does.
func appendLine(path string, n int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, "line %d\n", n)
	return err
}

func checkEveryLine(t *testing.T, content string, lines int) {
	t.Helper()
	for n := range lines {
		if count := strings.Count(content, fmt.Sprintf("\nline %d\n", n)); count != 1 {
			t.Fatalf("line %d of %d is there %d times", n, lines, count)
		}
	}
	testkit.Equal(t, strings.Count(content, "\n"), 1+lines)
}

func TestRaceALineOfAProgramThatKeepsTheFileOpenIsNeverLost(t *testing.T) {
	b := inMemory(t)
	path := b.Write("a.log", "mark\n")
	log, lines := openToAppend(t, path), 0
	for round := range testkit.Rounds(150, 2500) {
		appended := make(chan error)
		go func() {
			time.Sleep(time.Duration(round%70) * 100 * time.Microsecond)
			_, err := fmt.Fprintf(log, "line %d\n", round)
			appended <- err
		}()
		b.OK("edit_file", edit(path, "mark", "mark."))
		testkit.Check(t, <-appended)
		lines++
	}
	checkEveryLine(t, b.Read(path), lines)
}
