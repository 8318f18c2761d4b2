package reply

import (
	"bytes"
	"sync"
)

// A Tail keeps the last of what is written to it, from the start of a line. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	const kept = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, data...); len(t.data) > kept {
		t.data = t.data[len(t.data)-kept:]
		t.data = t.data[bytes.IndexByte(t.data, '\n')+1:]
	}
	return len(data), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
