package bridgetest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Verb runs one of the bridge's verbs, and returns all that it printed.
func Verb(w *testkit.World, args ...string) (output string, err error) {
	cmd := Command(w, nil)
	cmd.Args = append(append(cmd.Args, "--verb"), args...)
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

// Verb runs a verb that must succeed, and returns all that it printed.
func (b *Bridge) Verb(args ...string) string {
	b.T.Helper()
	output, err := Verb(b.World, args...)
	if err != nil {
		b.T.Fatalf("%q: %v\n%s", args, err, output)
	}
	return output
}

// WriteWhileOneIsKilled has four new bridges make 50 calls each at once, and kills one amid a burst of its calls.
// It returns the names in the calls that were acknowledged.
func WriteWhileOneIsKilled(w *testkit.World, tool string, args func(name string) Args) (acknowledged []string) {
	w.T.Helper()
	const processes, calls = 4, 50
	var mu sync.Mutex
	var all sync.WaitGroup
	var bridges []*Bridge
	for range processes {
		bridges = append(bridges, Start(w))
	}
	answered := 0
	for p, b := range bridges {
		for i := range calls {
			all.Go(func() {
				name := fmt.Sprintf("writer%d item%d", p, i)
				result, err := b.Call(w.T.Context(), tool, args(name))
				mu.Lock()
				defer mu.Unlock()
				if err == nil && !result.IsError {
					acknowledged = append(acknowledged, name)
				} else if p > 0 || err == nil {
					w.T.Errorf("%s: %v %v", name, err, result.CallToolResult)
				}
				if p == 0 {
					answered++
				}
				if p == 0 && answered == calls/5 {
					b.Kill()
				}
			})
		}
	}
	all.Wait()
	return acknowledged
}

// CheckBadStores fills a store with a call that writes, and then spoils it in each way. The same call must
// fail, and leave the file alone.
func CheckBadStores(t *testing.T, file, tool string, args Args) {
	t.Helper()
	testkit.OnlyOnSQLite(t)
	const pageSize, versionAt = 4096, 60
	for problem, spoil := range map[string]func([]byte) []byte{
		"damaged: text": func([]byte) []byte { return []byte(strings.Repeat("this is no database\n", 500)) },
		"damaged: cut":  func(data []byte) []byte { return data[:len(data)/2] },
		"damaged: pages": func(data []byte) []byte {
			return append(data[:len(data)-3*pageSize], bytes.Repeat([]byte{0xA5}, 3*pageSize)...)
		},
		"upgrade Drawbridge": func(data []byte) []byte {
			binary.BigEndian.PutUint32(data[versionAt:], 99)
			return data
		},
	} {
		b := New(t)
		b.OK(tool, args)
		testkit.Check(t, b.Close())
		path := b.State() + "/" + file
		info, err := os.Stat(path)
		testkit.Check(t, err)
		if runtime.GOOS != "windows" {
			testkit.Equal(t, info.Mode().Perm()&0o077, 0)
		}
		spoilt := string(spoil([]byte(b.Read(path))))
		b.Write(path, spoilt)
		b = Start(b.World)
		words, _, _ := strings.Cut(problem, ":")
		for range 2 {
			b.Fails(tool, args, file, words, "left as it is")
		}
		testkit.Check(t, b.Close())
		b.Holds(path, spoilt)
	}
}

// Signed returns a client's name as the world's history has it.
func (b *Bridge) Signed(client string) string {
	if b.StoreURL == "" {
		return client
	}
	machine, _ := os.Hostname()
	return client + " (" + policy.Settings{}.PersonsName() + "@" + machine + ")"
}
