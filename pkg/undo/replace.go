package undo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// errNoExchange makes a change start again, and write in place on that drive. A plain rename would erase, unseen,
// whatever another program had just saved.
var errNoExchange = errors.New("its drive cannot swap two files")

// replacementName returns the name of a rewrite's new file, which after the exchange is that of the displaced file.
func (s *step) replacementName() string { return s.Temp + ".new" }

// stageReplacement writes the file that will take the place of the old one.
func stageReplacement(st *step) error {
	temp, err := st.file.dir.Create(st.replacementName(), statefile.FileMode)
	if err != nil {
		return err
	}
	err = fillReplacement(st, temp)
	return errors.Join(err, temp.Close())
}

// fillReplacement gives the new file its content and the old file's attributes, and syncs it.
func fillReplacement(st *step, temp *os.File) error {
	if _, err := temp.Write(st.data); err != nil {
		return err
	}
	// The mode comes last, because a write or a new owner clears set-user-ID bits.
	ownerErr := nofollow.CopyOwner(temp, st.file.info)
	attributesErr := nofollow.CopyAttributes(temp, st.file.handle, st.file.info)
	if err := errors.Join(ownerErr, attributesErr); err != nil {
		return err
	}
	info, err := nofollow.Describe(temp)
	if err != nil {
		return err
	}
	st.replacement = info
	return temp.Sync()
}

// replace swaps the staged file with the person's, and then looks at what came out. That is erased only if it is
// the file that was read, as it was read. Anything else is another program's work, and goes back.
func (s *Store) replace(st *step) error {
	f := st.file
	temp := st.replacementName()
	now, err := f.dir.Stat(f.name)
	if err != nil {
		return racedIfMissing(err)
	}
	if f.stamp.Differs(now.Stamp()) {
		return errRaced
	}
	s.reached("about to exchange")
	err = f.dir.Exchange(temp, f.name)
	if errors.Is(err, errors.ErrUnsupported) {
		s.noExchange.Store(f.info.Device, true)
		return errNoExchange
	}
	if err != nil {
		return racedIfMissing(err)
	}
	s.reached("exchanged")
	displaced, err := f.dir.Stat(temp)
	if err != nil || displaced.ID() != f.info.ID() || displaced.Size != f.info.Size {
		return s.swapBack(st)
	}
	// The last look comes after the sync, so that it also sees a program that was just then opening the old file.
	if err := f.dir.Sync(); err != nil {
		return err
	}
	if nofollow.OpenForWriting(f.handle) || !f.isAsRead(f.handle, f.stamp.HoldsAfterRename) {
		return s.swapBack(st)
	}
	f.replaced = true
	return f.dir.Remove(temp)
}

// racedIfMissing turns the error for a missing file into errRaced, since the file was there when it was read.
func racedIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errRaced
	}
	return err
}

// swapBack returns a displaced file to its name, and reports errRaced. The other program may have saved again
// meanwhile, so it swaps until what comes out is what it had put in, which leaves the latest save under the name.
func (s *Store) swapBack(st *step) error {
	const maxSwaps = 8
	f := st.file
	temp := st.replacementName()
	tempPath := f.dir.Join(temp)
	placed := &File{info: st.replacement, Data: st.data}
	for range maxSwaps {
		// The open handle keeps the inode number from being used again. What cannot be read is never erased.
		next, err := openFile(tempPath, anySize)
		if err == nil {
			defer next.close()
		}
		if f.dir.Exchange(temp, f.name) != nil {
			if rename(tempPath, st.Path) == nil { // The name was free, as it is in the middle of some editors' saves.
				return errRaced
			}
			break
		}
		s.reached("swapped back")
		if f.dir.Sync() != nil || !waitForWriters(tempPath) {
			break
		}
		if added, isPlaced := addedTo(placed, tempPath); isPlaced {
			if f.appendBytes(added) != nil {
				break
			}
			if err := f.dir.Remove(temp); err != nil {
				return err
			}
			return errRaced
		}
		placed = next
	}
	return keepAndReport(tempPath, st.Path)
}

// waitForWriters reports whether the programs that have a file open for writing close it within a second.
func waitForWriters(path string) bool {
	file, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return true
	}
	defer file.Close()
	return pollFor(time.Second, func() bool { return !nofollow.OpenForWriting(file) })
}

// pollFor checks a condition until it holds or the timeout has passed, and reports whether it held.
func pollFor(timeout time.Duration, holds func() bool) bool {
	for began := time.Now(); !holds(); time.Sleep(200 * time.Microsecond) {
		if time.Since(began) > timeout {
			return false
		}
	}
	return true
}

// addedTo reports whether the file at path is still the file placed, with at most something appended, and returns the
// appended bytes.
func addedTo(placed *File, path string) (added []byte, isPlaced bool) {
	now, err := openFile(path, anySize)
	if err != nil {
		return nil, false
	}
	defer now.close()
	if placed == nil || now.info.ID() != placed.info.ID() {
		return nil, false
	}
	return bytes.CutPrefix(now.Data, placed.Data)
}

// appendBytes appends data to whichever file has the name of f now, and syncs it.
func (f *File) appendBytes(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	current, _, err := f.dir.Open(f.name, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	return statefile.Fill(current, data)
}

// settleReplacement clears a rewrite's temporary names. After a crash one of them may hold a save that the exchange
// displaced, which is then kept.
func (s *Store) settleReplacement(st *step) error {
	if err := fstree.Remove(st.tempPathBeside(st.Path, revertSuffix+".new")); err != nil {
		return err
	}
	path := st.tempPathBeside(st.Path, ".new")
	temp, err := openFile(path, anySize)
	if err != nil {
		return ignoreMissing(err)
	}
	defer temp.close()
	if digest := audit.DigestOf(temp.Data).SHA256; digest != st.Before && digest != st.After {
		got, err := s.state(st)
		if err != nil {
			return err
		}
		// Before the exchange, the temporary file is the new content or a part of it.
		if got == applied || temp.info.Size > st.Size {
			return keepAndReport(path, st.Path)
		}
	}
	return temp.dir.Remove(temp.name)
}
