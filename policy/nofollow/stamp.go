package nofollow

import "time"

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
