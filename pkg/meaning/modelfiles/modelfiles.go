// Package modelfiles knows the files of the embedding model, and fetches and checks them. Start with In.
package modelfiles

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Name is the model's name at its publisher's hub, and Licence its licence.
const (
	Name     = "sentence-transformers/all-MiniLM-L6-v2"
	Licence  = "Apache 2.0"
	revision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)

// A File is one of the model's files. Only one with this sum is ever used.
type File struct {
	Name   string
	Size   int64
	SHA256 string
}

// These are the model's files.
var (
	Vocabulary = File{
		Name: "vocab.txt", Size: 231_508,
		SHA256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
	}
	Weights = File{
		Name: "model.safetensors", Size: 90_868_376,
		SHA256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
	}
)

// ErrMissing and ErrDamaged say why a model cannot be used.
var (
	ErrMissing = errors.New("the model is not installed")
	ErrDamaged = errors.New("the model is damaged")
)

// A Folder is where the model's files are, or are to be.
type Folder struct {
	Path  string
	Files []File
}

// In returns the model's Folder at a path.
func In(path string) Folder { return Folder{Path: path, Files: []File{Vocabulary, Weights}} }

// PathOf returns where one of the files is.
func (f Folder) PathOf(file File) string { return filepath.Join(f.Path, file.Name) }

// Open opens one of the files and checks its sum. The caller must close it.
func (f Folder) Open(file File) (*os.File, error) {
	opened, err := os.Open(f.PathOf(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMissing
	}
	if err == nil {
		if err = file.check(opened); err == nil {
			return opened, nil
		}
		opened.Close()
	}
	return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
}

// check reads an open file from its start, and fails unless it is this File.
func (f File) check(opened *os.File) error {
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(opened, 0, f.Size+1)); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != f.SHA256 {
		return fmt.Errorf("%s has the wrong SHA-256", f.Name)
	}
	return nil
}

// Check returns why the model cannot be used, or nil.
func (f Folder) Check() error {
	for _, file := range f.Files {
		opened, err := f.Open(file)
		if err != nil {
			return err
		}
		opened.Close()
	}
	return nil
}

// Remove removes the model's files, and its folder if nothing else is in that.
func (f Folder) Remove() error {
	for _, file := range f.Files {
		for _, path := range []string{f.PathOf(file), f.PathOf(file) + partSuffix} {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	_ = os.Remove(f.Path) // The person may keep other files there.
	return nil
}
