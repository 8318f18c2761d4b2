package pdf

import (
	"context"
	"errors"
	"io"
	"math"
	"reflect"
	"time"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// An EngineError reports that the PDF engine did not start. The engine or its cache is at fault, not the document.
type EngineError struct{ error }

// An Engine is PDFium, compiled from WebAssembly. The zero Engine is ready, and compiles or loads the code when it is
// first used. It is not safe for concurrent use.
type Engine struct{ pool pdfium.Pool }

// Load makes the engine ready, unless it is already. It keeps the machine code in a cache folder, if one is named, or
// takes it from there. That saves several seconds.
func (e *Engine) Load(cacheFolder string) error {
	const (
		maxMemory    = 1 << 30
		wasmPageSize = 64 << 10
	)
	if e.pool != nil {
		return nil
	}
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemory / wasmPageSize)
	if cacheFolder != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheFolder); err == nil {
			config = config.WithCompilationCache(cache)
		}
	}
	pool, err := webassembly.Init(webassembly.Config{
		Context:       experimental.WithCompilationWorkers(context.Background(), maxWorkers),
		MaxTotal:      maxWorkers,
		FSConfig:      wazero.NewFSConfig(), // It gets none of this process's files or streams.
		RuntimeConfig: config,
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
	if err != nil {
		return EngineError{error: err}
	}
	e.pool = pool
	return nil
}

// An instance is PDFium with a memory of its own. Each document gets new ones, so nothing that it leaves behind can
// meet the next.
//
// Its calls go straight to PDFium's C functions. Those of package pdfium allocate in the instance's memory for each
// result, which takes longer than reading a page when it is done for each character.
type instance struct {
	io.Closer
	find      func(name string) function
	functions map[string]function
	memory    api.Memory
	stack     [10]uint64
	// scratch is where functions put their small results.
	scratch uint64
	// err is the first trap. After one, calls do nothing and return zero.
	err error
}

type function interface {
	CallWithStack(ctx context.Context, stack []uint64) error
}

const scratchSize = 1 << 10

func (e *Engine) newInstance() (*instance, error) {
	opened, err := e.pool.GetInstance(time.Minute)
	if err != nil {
		return nil, EngineError{error: err}
	}
	// The implementation's methods and fields are exported, but its type is not.
	implementation := reflect.ValueOf(opened.GetImplementation())
	memory := implementation.Elem().FieldByName("Module").MethodByName("Memory").Call(nil)[0]
	in := &instance{Closer: opened, functions: map[string]function{}}
	in.memory, _ = memory.Interface().(api.Memory)
	in.find = func(name string) function {
		results := implementation.MethodByName("Fn").Call([]reflect.Value{reflect.ValueOf(name)})
		found, _ := results[0].Interface().(function)
		return found
	}
	in.scratch = in.call("malloc", scratchSize)
	return in, nil
}

// call calls a function, and returns its result. Arguments and results are numbers, handles and addresses.
func (in *instance) call(name string, arguments ...uint64) uint64 {
	if in.err != nil {
		return 0
	}
	f := in.functions[name]
	if f == nil {
		f = in.find(name)
		in.functions[name] = f
	}
	copy(in.stack[:], arguments)
	if in.err = f.CallWithStack(context.Background(), in.stack[:]); in.err != nil {
		return 0
	}
	return in.stack[0]
}

// int calls a function that returns an int or a boolean.
func (in *instance) int(name string, arguments ...uint64) int {
	return int(api.DecodeI32(in.call(name, arguments...)))
}

// pointer calls a function that returns a handle or an address.
func (in *instance) pointer(name string, arguments ...uint64) uint64 {
	return uint64(api.DecodeU32(in.call(name, arguments...)))
}

// store copies data into the instance's memory, and returns its address.
func (in *instance) store(data []byte) uint64 {
	address := in.pointer("malloc", uint64(len(data)))
	if (address == 0 || !in.memory.Write(uint32(address), data)) && in.err == nil {
		in.err = errors.New("the engine is out of memory")
	}
	return address
}

// key returns the address of a short name as a C string. It lasts until the next call of key.
func (in *instance) key(name string) uint64 {
	address := in.scratch + scratchSize/2
	in.memory.WriteString(uint32(address), name+"\x00")
	return address
}

// float returns one of the four-byte numbers at the start of scratch.
func (in *instance) float(index int) float64 {
	value, _ := in.memory.ReadFloat32Le(uint32(in.scratch) + uint32(4*index))
	return float64(value)
}

// double returns one of the eight-byte numbers at the start of scratch.
func (in *instance) double(index int) float64 {
	bits, _ := in.memory.ReadUint64Le(uint32(in.scratch) + uint32(8*index))
	return math.Float64frombits(bits)
}

// bytes calls a function whose last arguments are a buffer and its size, and which returns the size that it needs.
func (in *instance) bytes(name string, arguments ...uint64) []byte {
	size := in.pointer(name, append(arguments, 0, 0)...)
	buffer := in.pointer("malloc", size)
	defer in.call("free", buffer)
	if size == 0 || buffer == 0 {
		return nil
	}
	in.call(name, append(arguments, buffer, size)...)
	data, _ := in.memory.Read(uint32(buffer), uint32(size))
	return append([]byte(nil), data...)
}

// text is bytes for a function that gives UTF-16 with a zero at its end.
func (in *instance) text(name string, arguments ...uint64) string {
	data := in.bytes(name, arguments...)
	units := make([]uint16, max(len(data)/2-1, 0))
	for i := range units {
		units[i] = uint16(data[2*i]) | uint16(data[2*i+1])<<8
	}
	return string(utf16.Decode(units))
}
