package xls

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"unicode/utf16"
)

// These are the kinds of record that matter, by their names in Microsoft's specification [MS-XLS].
const (
	recordFormula    = 0x0006
	recordEOF        = 0x000A
	recordHeader     = 0x0014
	recordFooter     = 0x0015
	recordNote       = 0x001C
	recordDate1904   = 0x0022
	recordFilePass   = 0x002F
	recordFont       = 0x0031
	recordContinue   = 0x003C
	recordObj        = 0x005D
	recordColInfo    = 0x007D
	recordBoundSheet = 0x0085
	recordMulRk      = 0x00BD
	recordRString    = 0x00D6
	recordXF         = 0x00E0
	recordMergeCells = 0x00E5
	recordSST        = 0x00FC
	recordLabelSst   = 0x00FD
	recordTxO        = 0x01B6
	recordNumber     = 0x0203
	recordLabel      = 0x0204
	recordBoolErr    = 0x0205
	recordString     = 0x0207
	recordRow        = 0x0208
	recordRK         = 0x027E
	recordFormat     = 0x041E
	recordBOF        = 0x0809
)

var errShort = errors.New("a record ends early")

// A record is read from its start. A read past its end gives zeros, and sets isShort.
type record struct {
	kind int
	data []byte
	// more has the data of the records that continue this one.
	more    [][]byte
	isShort bool
}

// records returns the records of the substream that starts some data, without those of the charts inside it. The last
// is an EOF, or else one that is short.
func records(data []byte) iter.Seq[*record] {
	next := func() *record {
		header := record{data: data}
		r := &record{kind: header.uint16()}
		r.data = header.bytes(header.uint16())
		data, r.isShort = header.data, header.isShort
		return r
	}
	return func(yield func(*record) bool) {
		for depth := 0; ; {
			r := next()
			for len(data) >= 2 && binary.LittleEndian.Uint16(data) == recordContinue {
				r.more = append(r.more, next().data)
			}
			if r.kind == recordBOF {
				depth++
			}
			if (depth <= 1 || r.isShort) && (!yield(r) || r.isShort) {
				return
			}
			if r.kind == recordEOF {
				if depth--; depth <= 0 {
					return
				}
			}
		}
	}
}

// advance moves on to the next continuing record if the current one has been read, and reports whether it did.
func (r *record) advance() bool {
	if len(r.data) > 0 || len(r.more) == 0 {
		return false
	}
	r.data, r.more = r.more[0], r.more[1:]
	return true
}

func (r *record) bytes(count int) []byte {
	if count > 0 {
		r.advance()
	}
	if count > len(r.data) {
		r.data, r.isShort = nil, true
		return make([]byte, count)
	}
	taken := r.data[:count]
	r.data = r.data[count:]
	return taken
}

func (r *record) skip(count int) {
	for count > len(r.data) && len(r.more) > 0 {
		count -= len(r.data)
		r.data = nil
		r.advance()
	}
	r.isShort = r.isShort || count > len(r.data)
	r.data = r.data[min(count, len(r.data)):]
}

func (r *record) uint8() int  { return int(r.bytes(1)[0]) }
func (r *record) uint16() int { return int(binary.LittleEndian.Uint16(r.bytes(2))) }
func (r *record) uint32() int { return int(binary.LittleEndian.Uint32(r.bytes(4))) }

func (r *record) float64() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(r.bytes(8)))
}

// rk reads a number in four bytes: a whole number or the start of a float, and perhaps in hundredths.
func (r *record) rk() float64 {
	const inHundredths, isWhole = 1, 2
	bits := uint32(r.uint32())
	number := math.Float64frombits(uint64(bits&^(inHundredths|isWhole)) << 32)
	if bits&isWhole != 0 {
		number = float64(int32(bits) >> 2)
	}
	if bits&inHundredths != 0 {
		return number / 100
	}
	return number
}

// These are the flags before a text's characters.
const (
	textIsWide       = 1
	textHasPhonetics = 4
	textHasRuns      = 8
)

// text reads the flags and so many characters of a plain text.
func (r *record) text(length int) string {
	if length == 0 {
		return ""
	}
	return string(utf16.Decode(r.characters(length, r.uint8())))
}

// characters reads a text's UTF-16 units. Where they go on in the next record, that starts with flags of its own.
func (r *record) characters(length, flags int) (units []uint16) {
	for len(units) < length && !r.isShort {
		if r.advance() {
			flags = r.uint8()
		}
		if flags&textIsWide != 0 {
			units = append(units, uint16(r.uint16()))
		} else {
			units = append(units, uint16(r.uint8()))
		}
	}
	return units
}
