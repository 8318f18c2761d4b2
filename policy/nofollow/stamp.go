package nofollow

import (
	"encoding/binary"
	"time"
)

// A Stamp tells later whether a file or a folder is as it was. The zero Stamp never holds.
type Stamp struct {
	changed, modified, size int64
	inode                   uint64
}

// Stamp must be called before the content is read. It gives the zero Stamp on Windows, and
// while a further change could still fall in the same tick of the file system's clock.
func (i Info) Stamp() Stamp {
	tick := 20 * time.Millisecond
	if i.Changed%int64(time.Second) == 0 { // as on FAT and HFS+
		tick = 3 * time.Second
	}
	if i.Changed == 0 || time.Now().UnixNano()-i.Changed < int64(tick) {
		return Stamp{}
	}
	return i.stamp()
}

func (i Info) stamp() Stamp { return Stamp{i.Changed, i.ModTime.UnixNano(), i.Size, i.Inode} }

// Holds reports whether nothing has changed, also by a program that put the size and the modification time back.
func (s Stamp) Holds(now Info) bool { return s.changed != 0 && s == now.stamp() }

// MarshalBinary lets a Stamp be kept in a cache.
func (s Stamp) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, []int64{s.changed, s.modified, s.size, int64(s.inode)})
}

// UnmarshalBinary reads what MarshalBinary gave.
func (s *Stamp) UnmarshalBinary(data []byte) error {
	fields := make([]int64, 4)
	_, err := binary.Decode(data, binary.LittleEndian, fields)
	*s = Stamp{fields[0], fields[1], fields[2], uint64(fields[3])}
	return err
}
