// Drawbridge-reader prints the text of the PDF, docx or xlsx file on its standard input.
// filesystem-bridge runs it in a fence, and so carries none of its weight.
package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

const (
	maxText     = 32 << 20
	maxUnpacked = 512 << 20
)

// The bridge acts on these exit codes. Go itself exits with 2 after a panic.
const (
	exitRefused      = 1
	exitEngineFailed = 3
)

// Errors follow the file's name in a sentence.
var errEncrypted = errors.New("is encrypted with a password; the person can save a copy without one")

type request struct {
	file                *io.SectionReader
	pages, sheet, cache string
	out                 *output
}

func main() {
	r := request{out: &output{Writer: bufio.NewWriter(os.Stdout)}}
	flag.StringVar(&r.pages, "pages", "", "a PDF's pages, such as 3-5,9")
	flag.StringVar(&r.sheet, "sheet", "", "a workbook's sheet, by name or number")
	flag.StringVar(&r.cache, "cache", "", "a folder in which to keep the compiled PDF engine")
	size := flag.Int64("size", 0, "the document's size in bytes, if it comes through a pipe")
	compile := flag.Bool("compile", false, "only compile the PDF engine into the cache")
	flag.Parse()
	var err error
	if *compile {
		_, err = engine(r.cache)
	} else if r.file, err = input(*size); err == nil {
		err = r.read()
	}
	if r.out.isFull() {
		fmt.Fprintf(r.out.Writer, "\n[the text is cut here, at %d MB; pages or sheet picks a part]\n", maxText>>20)
	}
	if err := errors.Join(err, r.out.Flush()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		if _, failed := errors.AsType[engineError](err); failed {
			os.Exit(exitEngineFailed)
		}
		os.Exit(exitRefused)
	}
}

// input returns the document on the standard input, which is a file, or else a pipe that brings size bytes.
func input(size int64) (*io.SectionReader, error) {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		return io.NewSectionReader(os.Stdin, 0, info.Size()), nil
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(os.Stdin, data); err != nil {
		return nil, fmt.Errorf("changed while it was read (%w)", err)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, size), nil
}

func (r request) read() error {
	start := make([]byte, 1024)
	_, _ = r.file.ReadAt(start, 0) // a short file is no document, which the rest shows
	switch {
	case bytes.HasPrefix(start, []byte("\xD0\xCF\x11\xE0")):
		return fmt.Errorf("is in Office's older format, or %w", errEncrypted)
	case !bytes.HasPrefix(start, []byte("PK")):
		return r.with("pages", r.pdf)
	}
	archive, err := zip.NewReader(r.file, r.file.Size())
	if err != nil {
		return damaged(err)
	}
	var unpacked uint64
	for _, part := range archive.File {
		if unpacked += min(part.UncompressedSize64, maxUnpacked+1); unpacked > maxUnpacked {
			return fmt.Errorf("unpacks to more than the limit of %d MB", maxUnpacked>>20)
		}
	}
	has := func(prefix string) bool {
		return slices.ContainsFunc(
			archive.File,
			func(part *zip.File) bool { return strings.HasPrefix(part.Name, prefix) },
		)
	}
	switch {
	case has("word/document"):
		return r.with("", func() error { return r.docx(archive) })
	case has("xl/workbook.xml"):
		return r.with("sheet", r.xlsx)
	}
	return errors.New("is an archive, and not a docx or xlsx file")
}

// with reads a kind of document that takes this option and no other.
func (r request) with(option string, read func() error) error {
	switch {
	case r.pages != "" && option != "pages":
		return errors.New("has no pages to pick, since it is not a PDF; use offset and limit")
	case r.sheet != "" && option != "sheet":
		return errors.New("has no sheets, since it is not a workbook")
	}
	return read()
}

func damaged(err error) error { return fmt.Errorf("is damaged or incomplete (%.200s)", err.Error()) }

// An output drops what comes past the limit.
type output struct {
	*bufio.Writer
	size int
}

func (o *output) isFull() bool { return o.size > maxText }

func (o *output) line(text string) {
	if !o.isFull() {
		o.size += len(text) + 1
		_, _ = o.WriteString(text + "\n") // Flush reports it
	}
}
