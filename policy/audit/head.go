package audit

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// headName is the name of the file that holds the head.
const headName = "head"

// A head says where the chain ends. A chain cannot show by itself that its last
// lines are gone, and the head also spares each append a read of the file.
type head struct {
	seq     int64
	hash    string
	file    int   // the number of the newest file
	size    int64 // its length
	synced  int64 // the last entry known to be on disk
	written int64 // when, in Unix seconds
}

// The head has one length, so it is overwritten with a single small write.
const headFormat = "v1 %020d %64s %06d %020d %020d %020d\n"

// bytes returns the content of the head's file.
func (h head) bytes() []byte {
	return fmt.Appendf(nil, headFormat, h.seq, h.hash, h.file, h.size, h.synced, h.written)
}

// readHead parses the head in a file that has just been opened, and reports whether it is sound. One read gets all of
// so small a file.
func readHead(file io.Reader) (h head, ok bool) {
	var raw [256]byte
	n, _ := file.Read(raw[:])
	fields := strings.Fields(string(raw[:n]))
	if len(fields) != 7 || fields[0] != "v1" {
		return head{}, false
	}
	ok = true
	number := func(field string) int64 {
		n, err := strconv.ParseInt(field, 10, 64)
		ok = ok && err == nil
		return n
	}
	h = head{
		seq:     number(fields[1]),
		hash:    fields[2],
		file:    int(number(fields[3])),
		size:    number(fields[4]),
		synced:  number(fields[5]),
		written: number(fields[6]),
	}
	return h, ok
}

// headIn returns the head of the chain in dir, and reports whether there is a sound one.
func headIn(dir string) (h head, ok bool) {
	file, err := os.Open(filepath.Join(dir, headName))
	if err != nil {
		return head{}, false
	}
	defer file.Close()
	return readHead(file)
}

// explainsLoss reports whether a power cut explains a chain that ends at seq:
// the missing entries were not on disk yet, and the machine has started since.
func (h head) explainsLoss(seq int64) bool {
	return seq >= h.synced && time.Since(time.Unix(h.written+1, 0)) > uptime()
}

// fileName returns the path of the chain file with this number.
func fileName(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("%06d%s", number, chainSuffix))
}
