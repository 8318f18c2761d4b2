// Package document extracts the text of PDF, docx and xlsx files. Start with WriteText.
//
// Only drawbridge-reader may import it: its libraries parse untrusted files, so they belong in a fence, and they would
// slow a bridge's start. Each error completes a sentence that begins with the name of the file.
package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// maxUnpacked is the most bytes that the parts of a docx or xlsx file may unpack to.
const maxUnpacked = 512 << 20

// These are the first bytes of a ZIP archive, and of Office's older container, which encrypted files also use.
const (
	zipSignature       = "PK"
	oldOfficeSignature = "\xD0\xCF\x11\xE0"
)

var (
	errEncrypted = errors.New("is encrypted with a password; the person can save a copy without one")
	errNoPages   = errors.New("has no pages to pick, since it is not a PDF; use offset and limit")
	errNoSheets  = errors.New("has no sheets, since it is not a workbook")
)

// Options pick a part of a document. The zero value picks all of it.
type Options struct {
	// Pages picks pages of a PDF, as in "3-5,9".
	Pages string
	// Sheet picks one sheet of a workbook, by its name or its number.
	Sheet string
	// CacheFolder, if set, is where the compiled PDF engine is kept.
	CacheFolder string
}

// Load returns random access to the document in a regular file, or to the next size bytes of a pipe.
func Load(input *os.File, size int64) (*io.SectionReader, error) {
	if info, err := input.Stat(); err == nil && info.Mode().IsRegular() {
		return io.NewSectionReader(input, 0, info.Size()), nil
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(input, data); err != nil {
		return nil, fmt.Errorf("changed while it was read (%w)", err)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, size), nil
}

// WriteText writes the text of a document to w, and tells the format from the document's bytes. A text of more than
// 32 MB is cut, and ends with a note that says so. After an error, part of the text may have been written.
func WriteText(w io.Writer, file *io.SectionReader, options Options) error {
	out := newOutput(w)
	err := writeDocument(out, file, options)
	return errors.Join(err, out.finish())
}

// writeDocument takes anything that is not one of Office's containers for a PDF, whose header need not come first.
func writeDocument(out *output, file *io.SectionReader, options Options) error {
	start := make([]byte, len(oldOfficeSignature))
	_, _ = file.ReadAt(start, 0) // A file that is too short is reported as a damaged PDF.
	switch {
	case bytes.HasPrefix(start, []byte(oldOfficeSignature)):
		return fmt.Errorf("is in Office's older format, or %w", errEncrypted)
	case bytes.HasPrefix(start, []byte(zipSignature)):
		return writeArchive(out, file, options)
	case options.Sheet != "":
		return errNoSheets
	}
	return writePDF(out, file, options)
}

// writeArchive writes the text of a ZIP archive that is a docx or xlsx file.
func writeArchive(out *output, file *io.SectionReader, options Options) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return damaged(err)
	}
	if err := checkUnpackedSize(archive); err != nil {
		return err
	}
	isDocx := hasPart(archive, "word/document")
	switch {
	case !isDocx && !hasPart(archive, "xl/workbook.xml"):
		return errors.New("is an archive, and not a docx or xlsx file")
	case options.Pages != "":
		return errNoPages
	case !isDocx:
		return writeWorkbook(out, file, options.Sheet)
	case options.Sheet != "":
		return errNoSheets
	}
	return writeDocx(out, archive)
}

// checkUnpackedSize refuses an archive by the sizes that it declares, to which package zip holds its parts.
func checkUnpackedSize(archive *zip.Reader) error {
	var total uint64
	for _, part := range archive.File {
		total += min(part.UncompressedSize64, maxUnpacked+1) // The cap keeps the sum from overflowing.
		if total > maxUnpacked {
			return fmt.Errorf("unpacks to more than the limit of %d MB", maxUnpacked>>20)
		}
	}
	return nil
}

// hasPart reports whether the name of any file in the archive starts with prefix.
func hasPart(archive *zip.Reader, prefix string) bool {
	return slices.ContainsFunc(archive.File, func(part *zip.File) bool { return strings.HasPrefix(part.Name, prefix) })
}

// damaged turns a parser's error into one for the model, with only the start of the parser's message.
func damaged(err error) error { return fmt.Errorf("is damaged or incomplete (%.200s)", err.Error()) }
