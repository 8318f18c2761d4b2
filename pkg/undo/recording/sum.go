package recording

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// sumOf returns the checksum of the file at a place, or "" if it cannot be read. as is the path by which the person
// knows the file. The sum only tells whether someone has worked on a file, so it is a fast one.
func sumOf(dir *nofollow.Dir, name, as string) string {
	file, _, err := dir.Open(name, os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer file.Close()
	return SumOf(file, as)
}

// sumAt is sumOf for a file's full path.
func sumAt(path, as string) (sum string) {
	_ = nofollow.InParent(path, func(dir *nofollow.Dir, name string) error { // Without the folder there is no sum.
		sum = sumOf(dir, name, as)
		return nil
	})
	return sum
}

// SumOf returns the Sum that a State has for this content at this path, or "" if it cannot be read.
func SumOf(content io.Reader, path string) string {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if isGitIndex(path) {
		index, err := io.ReadAll(content)
		if err != nil {
			return ""
		}
		content = bytes.NewReader(withoutFileTimes(index))
	}
	buffer, _ := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	if _, err := io.CopyBuffer(sum, struct{ io.Reader }{content}, buffer[:]); err != nil {
		return ""
	}
	return fmt.Sprintf("%08x", sum.Sum32())
}

// isGitIndex reports whether a path is a repository's index, which `git status` and editors write again and again only
// to note the times of files.
func isGitIndex(path string) bool { return filepath.Base(path) == "index" && GitFolderOf(path) != "" }

// withoutFileTimes returns what a git index says of the staged files: their modes, ids, flags and names. It returns the
// index as it is if it cannot read it. See gitformat-index(5).
func withoutFileTimes(index []byte) []byte {
	for _, idSize := range []int{20, 32} { // SHA-1 and SHA-256
		if staged, isSound := stagedFiles(index, idSize); isSound {
			return staged
		}
	}
	return index
}

// stagedFiles reads the entries of an index whose object ids have this size.
func stagedFiles(index []byte, idSize int) (staged []byte, isSound bool) {
	const headerSize, modeAt, idAt, extendedFlag, nameBits = 12, 24, 40, 0x4000, 0xfff
	if len(index) < headerSize || string(index[:4]) != "DIRC" {
		return nil, false
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	rest := index[headerSize:]
	for range count {
		nameAt := idAt + idSize + 2
		if len(rest) < nameAt+2 {
			return nil, false
		}
		flags := binary.BigEndian.Uint16(rest[idAt+idSize:])
		if flags&extendedFlag != 0 {
			nameAt += 2
		}
		if version == 4 { // The name starts with a number: how much of the name before it does not apply.
			_, size := binary.Uvarint(rest[nameAt:])
			nameAt += max(size, 0)
		}
		length := bytes.IndexByte(rest[nameAt:], 0)
		if length < 0 || (version < 4 && min(length, nameBits) != int(flags&nameBits)) {
			return nil, false
		}
		end := nameAt + length + 1
		staged = append(append(staged, rest[modeAt:modeAt+4]...), rest[idAt:end]...)
		if version < 4 {
			end = (end + 7) &^ 7
		}
		rest = rest[min(end, len(rest)):]
	}
	// With a split index, the entries are only a part of what is staged.
	return staged, !bytes.HasPrefix(rest, []byte("link"))
}
