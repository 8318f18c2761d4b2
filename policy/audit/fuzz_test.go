package audit

import "testing"

func FuzzLine(f *testing.F) {
	seed, _ := Entry{Version: 1, Seq: 1, Kind: KindCall, Tool: "a", Data: []byte(`{"hash":"x"}`)}.Line()
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, line []byte) {
		if entry, err := ParseLine(line); err == nil {
			if _, err := entry.Line(); err != nil {
				t.Fatalf("%q is read, and cannot be written: %v", line, err)
			}
		}
	})
}
