// Package meaning ranks texts by what they mean, together with the words that they have. Start with New, whose Model
// turns a text into a Vector. Join is the one rule by which the two kinds of likeness are added up.
//
// A List holds the vectors of a few texts in memory. Package store keeps those of many beside its index of words.
package meaning

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning/bert"
	"github.com/drawbridge-mcp/drawbridge/pkg/meaning/modelfiles"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// IdleTimeout is how long the model stays in memory after its last use.
const IdleTimeout = time.Minute

// A Model is the embedding model in a folder. It is loaded when it is needed, and may be installed or removed at any
// time. It is safe for concurrent use.
type Model struct {
	folder modelfiles.Folder

	mu     sync.Mutex
	loaded *bert.Model
	// weights is the file that loaded reads from. users counts the calls that are using it.
	weights *os.File
	users   int
	expiry  *time.Timer
	// problem is why the files, as they were at the stamps in checked, cannot be used. told is the last one that a
	// reply has named.
	checked       [2]nofollow.Stamp
	problem, told error
}

// New returns the Model in a folder, and touches no file. The caller should Close it.
func New(folder string) *Model { return &Model{folder: modelfiles.In(folder)} }

// IsInstalled reports whether the model's files seem to be there. It does not check them.
func (m *Model) IsInstalled() bool {
	_, err := os.Stat(m.folder.PathOf(modelfiles.Weights))
	return err == nil
}

// acquire returns the loaded model, or why there is none. Unless it fails, the caller must call release.
func (m *Model) acquire() (*bert.Model, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded == nil {
		stamps := m.stamps()
		// Damaged files are not summed again for each search.
		if errors.Is(m.problem, modelfiles.ErrDamaged) && !stamps[0].Differs(m.checked[0]) &&
			!stamps[1].Differs(m.checked[1]) {
			return nil, m.problem
		}
		if m.checked, m.problem = stamps, m.load(); m.problem != nil {
			return nil, m.problem
		}
	}
	m.users++
	return m.loaded, nil
}

func (m *Model) stamps() (stamps [2]nofollow.Stamp) {
	for i, file := range m.folder.Files {
		if info, err := os.Stat(m.folder.PathOf(file)); err == nil {
			stamps[i] = nofollow.Info{Size: info.Size(), ModTime: info.ModTime()}.Stamp()
		}
	}
	return stamps
}

func (m *Model) load() error {
	vocabulary, err := m.folder.Open(modelfiles.Vocabulary)
	if err != nil {
		return err
	}
	defer vocabulary.Close()
	weights, err := m.folder.Open(modelfiles.Weights)
	if err != nil {
		return err
	}
	lines, err := io.ReadAll(vocabulary)
	var loaded *bert.Model
	if err == nil {
		loaded, err = bert.Load(weights, string(lines))
	}
	if err != nil {
		weights.Close()
		return fmt.Errorf("%w (%w)", modelfiles.ErrDamaged, err)
	}
	m.loaded, m.weights = loaded, weights
	// By default the heap may grow to twice what is live, and the weights are 42 MB of that. They have no pointers, so
	// frequent collections cost little.
	const gcPercent = 10
	debug.SetGCPercent(gcPercent)
	debug.FreeOSMemory()
	return nil
}

func (m *Model) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.users--
	if m.expiry == nil {
		m.expiry = time.AfterFunc(IdleTimeout, m.Close)
	}
	m.expiry.Reset(IdleTimeout)
}

// Close gives the model's memory back, unless it is in use. A later use loads it again.
func (m *Model) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded == nil || m.users > 0 {
		return
	}
	m.weights.Close()
	m.loaded = nil
	const defaultGCPercent = 100
	debug.SetGCPercent(defaultGCPercent)
	go func() {
		runtime.GC() // It takes two collections to empty the pool of workspaces.
		debug.FreeOSMemory()
	}()
}

// Embed returns the vector of each text, and uses so many cores for that.
func (m *Model) Embed(texts []string, cores int) ([]Vector, error) {
	loaded, err := m.acquire()
	if err != nil {
		return nil, err
	}
	defer m.release()
	vectors := make([]Vector, len(texts))
	var group errgroup.Group
	group.SetLimit(cores)
	for i, text := range texts {
		group.Go(func() error {
			values, err := loaded.Embed(text)
			vectors[i] = quantize(values)
			return err
		})
	}
	return vectors, group.Wait()
}

// Cores returns how many cores to use for texts that a caller waits for.
func Cores() int {
	const maxCores = 4
	return min(runtime.GOMAXPROCS(0), maxCores)
}

// Ask returns the vector of a question, or nil if it has to be answered by its words alone. The first time that the
// model is the reason, it also returns a note that says so.
func (m *Model) Ask(question string) (vector *Vector, note string) {
	if !isMostlyLatin(question) {
		return nil, ""
	}
	vectors, err := m.Embed([]string{question}, 1)
	if err == nil {
		return &vectors[0], ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.told != nil && m.told.Error() == err.Error() {
		return nil, ""
	}
	m.told = err
	return nil, fmt.Sprintf("Searches go by words alone, since %v; the person can run `drawbridge model get`.", err)
}

// isMostlyLatin reports whether a text has letters, most of which are Latin. The model knows English, and finds all
// texts in another script alike.
func isMostlyLatin(text string) bool {
	balance := 0
	for _, r := range text {
		if unicode.Is(unicode.Latin, r) {
			balance++
		} else if unicode.IsLetter(r) {
			balance -= 2
		}
	}
	return balance > 0
}
