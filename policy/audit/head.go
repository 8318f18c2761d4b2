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

func (h head) bytes() []byte {
	return fmt.Appendf(nil, headFormat, h.seq, h.hash, h.file, h.size, h.synced, h.written)
}

// readHead takes a file that has just been opened. One read gets all of so small a file.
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
		number(fields[1]),
		fields[2],
		int(number(fields[3])),
		number(fields[4]),
		number(fields[5]),
		number(fields[6]),
	}
	return h, ok
}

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

func fileName(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("%06d%s", number, chainSuffix))
}
