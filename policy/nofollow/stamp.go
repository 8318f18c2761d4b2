package nofollow

import (
	"encoding/binary"
	"time"
)

// A Stamp tells later whether a file or a folder has changed. There are three answers: Holds proves that it has not,
// Differs proves that it has, and when neither does, only its content can tell. The zero Stamp never holds.
type Stamp struct {
	changed, modified, size int64
	inode                   uint64
	recent                  bool // A later change might not show; see Recent.
}

// Stamp records the state that i describes. Call it before the content is read.
func (i Info) Stamp() Stamp {
	stamp := i.stamp()
	stamp.recent = i.MayHaveChangedSince(time.Now())
	return stamp
}

// MayHaveChangedSince reports whether the last change came after a moment, or in the same tick of the file system's
// clock. It is false on Windows, where Info has no change time.
func (i Info) MayHaveChangedSince(moment time.Time) bool {
	tick := 20 * time.Millisecond
	if i.Changed%int64(time.Second) == 0 { // FAT and HFS+ keep only whole seconds.
		tick = 3 * time.Second
	}
	return i.Changed != 0 && moment.UnixNano()-i.Changed < int64(tick)
}

// stamp returns the fields of i that a change would alter, without asking the clock.
func (i Info) stamp() Stamp {
	return Stamp{changed: i.Changed, modified: i.ModTime.UnixNano(), size: i.Size, inode: i.Inode}
}

// Recent reports whether s was taken so soon after a change that the next one could fall in the same tick of the
// file system's clock, and so not show.
func (s Stamp) Recent() bool { return s.recent }

// Differs reports whether a later Stamp shows another file, or a change to this one.
func (s Stamp) Differs(later Stamp) bool {
	s.recent, later.recent = false, false
	return s != later
}

// Holds reports whether nothing has changed, even by a program that put the size and the modification time back.
// It is false for a Recent stamp, and on Windows, where Info has no change time.
func (s Stamp) Holds(now Info) bool { return s.canProve() && !s.Differs(now.stamp()) }

// HoldsAfterRename is Holds for a file that the caller has renamed since, which gave it a new change time.
func (s Stamp) HoldsAfterRename(now Info) bool {
	now.Changed = s.changed
	return s.Holds(now)
}

// canProve reports whether any later change is sure to show in the change time.
func (s Stamp) canProve() bool { return s.changed != 0 && !s.recent }

// MarshalBinary encodes a Stamp for a cache. One that can never hold is encoded as the zero Stamp.
func (s Stamp) MarshalBinary() ([]byte, error) {
	if !s.canProve() {
		s = Stamp{}
	}
	return binary.Append(nil, binary.LittleEndian, []int64{s.changed, s.modified, s.size, int64(s.inode)})
}

// UnmarshalBinary reads what MarshalBinary returned.
func (s *Stamp) UnmarshalBinary(data []byte) error {
	fields := make([]int64, 4)
	_, err := binary.Decode(data, binary.LittleEndian, fields)
	*s = Stamp{changed: fields[0], modified: fields[1], size: fields[2], inode: uint64(fields[3])}
	return err
}
