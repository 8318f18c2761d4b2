// Package bert runs the sentence model all-MiniLM-L6-v2, which is a small BERT. Start with Load.
//
// Nearly all of its time goes into products of matrices, for which it has a kernel in assembly for amd64 and arm64.
// The Go libraries that run such models without cgo have none.
package bert

import (
	"fmt"
	"io"
	"math"
	"sync"
)

// These are the model's dimensions. Size is that of a vector.
const (
	Size       = 384
	layers     = 6
	heads      = 12
	headSize   = Size / heads
	hiddenSize = 1536
	maxTokens  = 256
)

// A Model has the weights of its layers in memory, and reads those of each token from its file. It is safe for
// concurrent use.
type Model struct {
	words  vocabulary
	tokens tensorFile
	// positions has what is added to the token at each place.
	positions []float32
	norm      layerNorm
	layers    [layers]layer
	// workspaces keeps the room in which Embed works from being garbage each time.
	workspaces sync.Pool
}

type layer struct {
	query, key, value, attended, expand, shrink dense
	afterAttention, afterOutput                 layerNorm
}

type dense struct {
	matrix
	bias []float32
}

type layerNorm struct{ scale, shift []float32 }

// Load reads a model from its weights, which must stay open while it is used, and the lines of its vocabulary.
func Load(weights io.ReaderAt, vocabularyLines string) (*Model, error) {
	t, err := openTensors(weights)
	if err != nil {
		return nil, err
	}
	m := &Model{words: readVocabulary(vocabularyLines), norm: t.norm("embeddings.LayerNorm")}
	m.tokens = tensorFile{ReaderAt: weights, offsets: t.offsets}
	m.workspaces.New = func() any { return new(workspace) }
	m.positions = t.vector("embeddings.position_embeddings.weight", maxTokens*Size)
	firstSegment := t.vector("embeddings.token_type_embeddings.weight", Size)
	for i := range m.positions {
		m.positions[i] += firstSegment[i%Size]
	}
	scratch := make([]float32, Size*hiddenSize)
	for i := range m.layers {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		m.layers[i] = layer{
			query:          t.dense(name+"attention.self.query", Size, Size, scratch),
			key:            t.dense(name+"attention.self.key", Size, Size, scratch),
			value:          t.dense(name+"attention.self.value", Size, Size, scratch),
			attended:       t.dense(name+"attention.output.dense", Size, Size, scratch),
			afterAttention: t.norm(name + "attention.output.LayerNorm"),
			expand:         t.dense(name+"intermediate.dense", Size, hiddenSize, scratch),
			shrink:         t.dense(name+"output.dense", hiddenSize, Size, scratch),
			afterOutput:    t.norm(name + "output.LayerNorm"),
		}
	}
	return m, t.err
}

// A workspace has a row for each token in each of the steps of a layer.
type workspace struct {
	state, queries, keys, values, mixed, update [maxTokens * Size]float32
	hidden                                      [maxTokens * hiddenSize]float32
	attention                                   [maxTokens * maxTokens]float32
	head                                        matrix
}

// Embed returns the vector, of length 1, for the first 256 tokens of a text.
func (m *Model) Embed(text string) (*[Size]float32, error) {
	w, _ := m.workspaces.Get().(*workspace)
	defer m.workspaces.Put(w)
	tokens := m.words.tokens(text, maxTokens)
	count := len(tokens)
	state, file := w.state[:count*Size], m.tokens
	for i, token := range tokens {
		file.read("embeddings.word_embeddings.weight", int(token)*Size, state[i*Size:][:Size])
	}
	m.norm.addAndApply(state, m.positions)
	for i := range m.layers {
		l := &m.layers[i]
		l.attend(w, count)
		l.attended.apply(w.update[:], w.mixed[:], count)
		l.afterAttention.addAndApply(state, w.update[:])
		l.expand.apply(w.hidden[:], w.state[:], count)
		activate(w.hidden[:count*hiddenSize])
		l.shrink.apply(w.update[:], w.hidden[:], count)
		l.afterOutput.addAndApply(state, w.update[:])
	}
	return meanDirection(state), file.err
}

// apply sets so many rows of out to those of in, times the weights and plus the bias. It also fills the few rows that
// complete the last tile, with values that nothing reads.
func (d *dense) apply(out, in []float32, rows int) {
	d.multiply(out, d.columns, in, d.depth, roundUp(rows, tileRows))
	for row := range rows {
		values := out[row*d.columns:][:len(d.bias)]
		for i, bias := range d.bias {
			values[i] += bias
		}
	}
}

// attend sets each token's row of mixed to a blend of all the tokens' values, by how well their keys fit its query.
func (l *layer) attend(w *workspace, count int) {
	l.query.apply(w.queries[:], w.state[:], count)
	l.key.apply(w.keys[:], w.state[:], count)
	l.value.apply(w.values[:], w.state[:], count)
	rows := roundUp(count, tileRows)
	for start := 0; start < Size; start += headSize {
		w.head.pack(w.keys[start:], headSize, count, 1, Size)
		step := w.head.columns
		w.head.multiply(w.attention[:], step, w.queries[start:], Size, rows)
		for row := range count {
			softmax(w.attention[row*step:][:count])
		}
		w.head.pack(w.values[start:], count, headSize, Size, 1)
		w.head.multiply(w.mixed[start:], Size, w.attention[:], step, rows)
	}
}

// softmax turns the products of a query and the keys into shares that add up to 1.
func softmax(products []float32) {
	scale := 1 / math.Sqrt(headSize)
	highest := products[0]
	for _, product := range products {
		highest = max(highest, product)
	}
	var sum float32
	for i, product := range products {
		products[i] = float32(math.Exp(float64(product-highest) * scale))
		sum += products[i]
	}
	for i := range products {
		products[i] /= sum
	}
}

// addAndApply adds an update to the state, and then gives each of its rows the norm's mean and spread.
func (n layerNorm) addAndApply(state, update []float32) {
	const epsilon = 1e-12
	for start := 0; start < len(state); start += Size {
		row := state[start:][:Size]
		var sum, squares float64
		for i, added := range update[start:][:Size] {
			row[i] += added
			sum, squares = sum+float64(row[i]), squares+float64(row[i])*float64(row[i])
		}
		mean := sum / Size
		factor := float32(1 / math.Sqrt(squares/Size-mean*mean+epsilon))
		for i := range row {
			row[i] = (row[i]-float32(mean))*factor*n.scale[i] + n.shift[i]
		}
	}
}

// The function GELU is read from a table, since working it out would take as long as all the products. Beyond
// geluReach it is its argument or zero.
const geluReach, geluSteps = 6, 256

var geluTable = sync.OnceValue(func() (table *[2*geluReach*geluSteps + 2]float32) {
	table = new([2*geluReach*geluSteps + 2]float32)
	for i := range table {
		table[i] = float32((1 + math.Erf((float64(i)/geluSteps-geluReach)/math.Sqrt2)) / 2)
	}
	return table
})

// activate applies GELU, which multiplies a value by the share of a normal distribution that lies below it.
func activate(values []float32) {
	table := geluTable()
	for i, value := range values {
		at := (min(max(value, -geluReach), geluReach) + geluReach) * geluSteps
		below := int(at)
		values[i] = value * (table[below] + (table[below+1]-table[below])*(at-float32(below)))
	}
}

// meanDirection returns the mean of the state's rows, scaled to length 1.
func meanDirection(state []float32) *[Size]float32 {
	var vector [Size]float32
	for i, value := range state {
		vector[i%Size] += value
	}
	var squares float64
	for _, value := range vector {
		squares += float64(value * value)
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return &vector
}
