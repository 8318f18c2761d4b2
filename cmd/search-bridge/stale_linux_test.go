package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// awaitIndex searches until a search reads almost nothing, which shows that the index is in use.
func awaitIndex(b *bridgetest.Bridge) {
	b.T.Helper()
	bytesRead := func() (n int) {
		_, _ = fmt.Sscanf(b.Read(fmt.Sprintf("/proc/%d/io", b.Process.Pid)), "rchar: %d", &n)
		return n
	}
	for range 200 {
		before := bytesRead()
		b.OK("grep_search", args{"pattern": "needle"})
		if bytesRead()-before < 50_000 {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	b.T.Fatal("the index was never used")
}

func TestTheIndexIsNeverStale(t *testing.T) {
	files := map[string]string{}
	for i := range 60 {
		files[fmt.Sprint("src/", i)] = strings.Repeat("hay hay\n", 1000)
	}
	b := start(t, files)
	mapped := func(name string) []byte {
		file, err := os.OpenFile(b.Path(name), os.O_RDWR, 0)
		testkit.Check(t, err)
		defer file.Close()
		data, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_WRITE, syscall.MAP_SHARED)
		testkit.Check(t, err)
		t.Cleanup(func() { _ = syscall.Munmap(data) })
		return data
	}
	early := mapped("src/0")
	copy(early, "straw")
	for name, change := range map[string]func(){
		"src/0": func() { copy(early, "needle") },
		"src/1": func() { copy(mapped("src/1"), "needle") },
		"src/2": func() {
			info, _ := os.Stat(b.Path("src/2"))
			b.Write("src/2", "needle"+files["src/2"][6:])
			testkit.Check(t, os.Chtimes(b.Path("src/2"), info.ModTime(), info.ModTime()))
		},
		"src/3": func() {
			testkit.Check(t, os.Link(b.Path("src/3"), b.Outside+"/alias"))
			b.Write(b.Outside+"/alias", "needle")
		},
		"src/4":     func() { testkit.Check(t, os.Rename(b.Write(b.Outside+"/new", "needle"), b.Path("src/4"))) },
		"src/new/5": func() { b.Write("src/new/5", "needle") },
	} {
		awaitIndex(b)
		change()
		testkit.Equal(t, results(b.OK("grep_search", args{"pattern": "needle", "output": "files"})), []string{name})
		remove(b.World, name)
	}
}
