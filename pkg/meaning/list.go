package meaning

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A List keeps the vectors of texts that are not stored, such as the descriptions of skills or tools. It is safe for
// concurrent use.
type List struct {
	model *Model
	// isFilling says that the texts that there was no time for are being embedded.
	isFilling atomic.Bool

	mu      sync.Mutex
	vectors map[string]*Vector
}

// NewList returns an empty List.
func NewList(model *Model) *List { return &List{model: model, vectors: map[string]*Vector{}} }

// HasModel reports whether the model seems to be installed, so that a caller can spare gathering its texts.
func (l *List) HasModel() bool { return l.model.IsInstalled() }

// Similarities returns how like a question each text is, or nil and perhaps a note as Model.Ask does. It waits a few
// seconds for texts that are new. Those that are left then count as unrelated, and are embedded in the background.
func (l *List) Similarities(question string, texts []string) (similarities []float32, note string) {
	const patience = 8 * time.Second
	asked, note := l.model.Ask(question)
	if asked == nil {
		return nil, note
	}
	deadline := time.Now().Add(patience)
	if !l.isFilling.Load() {
		left := l.fill(l.keepOnly(texts), Cores(), func() bool { return time.Now().Before(deadline) })
		if len(left) > 0 && l.isFilling.CompareAndSwap(false, true) {
			go func() {
				defer l.isFilling.Store(false)
				l.fill(left, 1, func() bool { return true })
			}()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	similarities = make([]float32, len(texts))
	for i, text := range texts {
		if vector := l.vectors[text]; vector != nil {
			similarities[i] = asked.Similarity(vector)
		}
	}
	return similarities, ""
}

// keepOnly returns the texts that have no vector. If there are any, it drops the vectors of all other texts.
func (l *List) keepOnly(texts []string) (missing []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, text := range texts {
		if l.vectors[text] == nil {
			missing = append(missing, text)
		}
	}
	if missing != nil {
		kept := map[string]*Vector{}
		for _, text := range texts {
			kept[text] = l.vectors[text]
		}
		l.vectors = kept
	}
	return missing
}

// fill embeds texts for as long as goOn returns true, and returns those that are left.
func (l *List) fill(texts []string, cores int, goOn func() bool) (left []string) {
	const batchSize = 16
	left = texts
	for batch := range slices.Chunk(texts, batchSize) {
		if !goOn() {
			break
		}
		vectors, err := l.model.Embed(batch, cores)
		if err != nil {
			return nil // The next question meets the same error, and says so.
		}
		l.mu.Lock()
		for i, text := range batch {
			l.vectors[text] = &vectors[i]
		}
		l.mu.Unlock()
		left = left[len(batch):]
	}
	return left
}
