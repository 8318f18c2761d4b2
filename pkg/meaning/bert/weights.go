package bert

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
)

// A tensorFile is a file in the safetensors format, all of whose tensors are of 32-bit floats. It keeps its first
// error, after which it gives zeros.
type tensorFile struct {
	io.ReaderAt
	// offsets has where each tensor starts.
	offsets map[string]int64
	buffer  []byte
	err     error
}

func openTensors(file io.ReaderAt) (*tensorFile, error) {
	const lengthSize, maxHeader = 8, 1 << 20
	var length int64
	var header map[string]struct {
		Offsets [2]int64 `json:"data_offsets"`
	}
	start := io.NewSectionReader(file, 0, maxHeader)
	err := binary.Read(start, binary.LittleEndian, &length)
	if err == nil {
		err = json.NewDecoder(start).Decode(&header)
	}
	t := &tensorFile{ReaderAt: file, offsets: map[string]int64{}}
	for name, tensor := range header {
		t.offsets[name] = lengthSize + length + tensor.Offsets[0]
	}
	return t, err
}

// read fills values from a tensor, starting at an index.
func (t *tensorFile) read(name string, index int, values []float32) []float32 {
	offset, exists := t.offsets[name]
	if !exists {
		t.err = cmp.Or(t.err, fmt.Errorf("it has no tensor %s", name))
	}
	t.buffer = append(t.buffer[:0], make([]byte, 4*len(values))...)
	if _, err := t.ReadAt(t.buffer, offset+4*int64(index)); err != nil {
		t.err = cmp.Or(t.err, err)
	}
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(t.buffer[4*i:]))
	}
	return values
}

func (t *tensorFile) vector(name string, size int) []float32 {
	return t.read(name, 0, make([]float32, size))
}

// dense reads a layer that has so many inputs and outputs. scratch has room for its weights.
func (t *tensorFile) dense(name string, inputs, outputs int, scratch []float32) (d dense) {
	d.pack(t.read(name+".weight", 0, scratch[:inputs*outputs]), inputs, outputs, 1, inputs)
	d.bias = t.vector(name+".bias", outputs)
	return d
}

func (t *tensorFile) norm(name string) layerNorm {
	return layerNorm{scale: t.vector(name+".weight", Size), shift: t.vector(name+".bias", Size)}
}
