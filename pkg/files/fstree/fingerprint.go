package fstree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
)

// Moving a folder is one rename, so its fingerprint may not cost a read of
// everything in it. Stored fingerprints depend on these numbers.
const (
	maxHashedBytes = 128 << 20
	minCostPerFile = 32 << 10
)

// A Print tells whether a tree is still as it was. It covers every name, type,
// size and link target, and the content of the first 128 MB or 4,096 files. Past
// that it takes the modification time in place of the content.
type Print struct {
	sum    hash.Hash
	spent  int64 // How much of maxHashedBytes the files so far have used.
	buffer []byte
}

// NewPrint returns an empty Print. Add the nodes of a tree to it in the order in which Visit finds them.
func NewPrint() *Print { return &Print{sum: sha256.New()} }

// Add adds the next node to the fingerprint. Fingerprints are stored, so the bytes that it hashes must never change.
func (p *Print) Add(node Node) error {
	rel := filepath.ToSlash(node.Rel)
	switch {
	case node.IsLink():
		target, err := node.Dir.Readlink(node.Name)
		fmt.Fprintf(p.sum, "link %q %q\n", rel, target)
		return err
	case node.Mode.IsDir():
		fmt.Fprintf(p.sum, "folder %q\n", rel)
	case !node.Mode.IsRegular():
		fmt.Fprintf(p.sum, "other %q\n", rel)
	default:
		isHashed := p.startFile(rel, node.Size) && p.addContent(node)
		if !isHashed {
			fmt.Fprintf(p.sum, "modified %d\n", node.ModTime.Unix()/2) // FAT keeps only even seconds.
		}
	}
	return nil
}

// startFile hashes a file's name and size, and reports whether its content is to be hashed too.
func (p *Print) startFile(rel string, size int64) bool {
	fmt.Fprintf(p.sum, "file %q %d\n", rel, size)
	cost := max(size, minCostPerFile)
	if p.spent+cost > maxHashedBytes {
		return false
	}
	p.spent += cost
	return true
}

// addContent hashes a file's content, and reports whether it could be read.
func (p *Print) addContent(node Node) bool {
	file, _, err := node.Dir.Open(node.Name, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	if wanted := min(node.Size+1, 64<<10); int64(len(p.buffer)) < wanted {
		p.buffer = make([]byte, wanted)
	}
	_, err = io.CopyBuffer(p.sum, io.LimitReader(file, node.Size), p.buffer)
	return err == nil
}

// String returns the fingerprint of the nodes so far, in hexadecimal.
func (p *Print) String() string { return hex.EncodeToString(p.sum.Sum(nil)) }

// Fingerprint returns the fingerprint of the file, link or folder at path.
func Fingerprint(ctx context.Context, path string) (string, error) {
	p := NewPrint()
	err := Visit(ctx, path, p.Add)
	return p.String(), err
}

// FingerprintOf returns the fingerprint of a file that holds data, or "" if that would depend on the file's time.
func FingerprintOf(data []byte) string {
	p := NewPrint()
	if !p.startFile("", int64(len(data))) {
		return ""
	}
	p.sum.Write(data)
	return p.String()
}
