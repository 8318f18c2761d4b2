package undo

import (
	"os"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// maxInlineBlob is the largest blob that goes into the record itself. A file of its own costs two more syncs.
const maxInlineBlob = 64 << 10

// assignSlots gives a place in the store to all that the change keeps, and returns the blobs that need a file.
func assignSlots(j *journal, id int64, c *change) (large []*blob) {
	place := func(b *blob, stepIndex int, kind string) {
		if b == nil {
			return
		}
		if len(b.data) <= maxInlineBlob {
			b.Inline = b.data
			return
		}
		b.Slot = j.slot(id, stepIndex, kind)
		large = append(large, b)
	}
	for i, st := range c.Steps {
		if st.Op == opRemove {
			st.Slot = j.slot(id, i, "removed")
		}
		place(st.Old, i, "old")
		place(st.New, i, "new")
	}
	return large
}

// slotPath returns the full path of a slot, which is stored relative to the store.
func (s *Store) slotPath(slot string) string { return filepath.Join(s.dir, filepath.FromSlash(slot)) }

// saveBlobs writes each blob to the file of its slot, and syncs the files and their folder.
func (s *Store) saveBlobs(j *journal, blobs []*blob) error {
	for _, b := range blobs {
		file, err := os.OpenFile(s.slotPath(b.Slot), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, statefile.FileMode)
		if err != nil {
			return err
		}
		if err := statefile.Fill(file, b.data); err != nil {
			return err
		}
	}
	if len(blobs) == 0 {
		return nil
	}
	return statefile.SyncFolder(j.newest().path)
}

// loadBlob returns the bytes of a stored blob, or nil if there is no blob.
func (s *Store) loadBlob(b *blob) ([]byte, error) {
	switch {
	case b == nil:
		return nil, nil
	case b.Slot == "":
		return b.Inline, nil
	}
	return os.ReadFile(s.slotPath(b.Slot))
}
