package reply

import (
	"bytes"
	"sync"
)

// A Tail is a writer that keeps only the last 16 KB, from the start of a line. The zero Tail is ready, and safe for
// concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

// Write adds data, and drops the oldest lines if the Tail has grown too large. It never fails.
func (t *Tail) Write(data []byte) (int, error) {
	const maxSize = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	if len(t.data) > maxSize {
		t.data = t.data[len(t.data)-maxSize:]
		t.data = t.data[bytes.IndexByte(t.data, '\n')+1:]
	}
	return len(data), nil
}

// String returns the text that the Tail has kept.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
