package wire

import "bytes"

// IsZip reports whether a file that starts with these bytes is a ZIP archive.
func IsZip(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06"))
}

// IsCompound reports whether a file is in Office's older container, which encrypted files also use.
func IsCompound(start []byte) bool { return bytes.HasPrefix(start, []byte("\xD0\xCF\x11\xE0")) }

// IsPDF reports whether a file has the header of a PDF, which need not come first.
func IsPDF(start []byte) bool {
	const maxOffset = 1024
	return bytes.Contains(start[:min(len(start), maxOffset)], []byte("%PDF-"))
}
