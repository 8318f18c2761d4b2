package meaning

import (
	"math"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning/bert"
)

// Size is the number of bytes in a Vector.
const Size = bert.Size

// A Vector is the direction of a text's meaning. Each byte is a signed number. Vectors are stored, so a change of the
// model or of this form needs a migration that drops them.
type Vector [Size]byte

// quantize returns the Vector whose largest number takes a byte's whole range.
func quantize(values *[Size]float32) (v Vector) {
	var largest float32
	for _, value := range values {
		largest = max(largest, value, -value)
	}
	for i, value := range values {
		v[i] = byte(int8(math.Round(float64(value / largest * math.MaxInt8))))
	}
	return v
}

// Similarity returns the cosine between two vectors. It is near 0 for texts that are unrelated, and 1 for the same.
func (v *Vector) Similarity(other *Vector) float32 {
	var product, own, others int32
	for i := range v {
		a, b := int32(int8(v[i])), int32(int8(other[i]))
		product, own, others = product+a*b, own+a*a, others+b*b
	}
	return float32(float64(product) / max(math.Sqrt(float64(own)*float64(others)), 1))
}

// Signs are a Vector in an eighth of the room: a bit for each number, which is set if that is negative.
type Signs [Size / 8]byte

// Signs returns the vector's signs.
func (v *Vector) Signs() (signs Signs) {
	for i, value := range v {
		signs[i/8] |= value >> 7 << (i % 8)
	}
	return signs
}

// A Sieve tells roughly how like one vector others are, from their Signs alone. It has, for each byte of those and each
// of its values, the sum of the vector's numbers with these signs.
type Sieve [Size / 8][256]int16

// Sieve returns the Sieve for the vector.
func (v *Vector) Sieve() *Sieve {
	var sieve Sieve
	for i, value := range v {
		for signs := range sieve[i/8] {
			sieve[i/8][signs] += int16(int8(value)) * (1 - 2*int16(signs>>(i%8)&1))
		}
	}
	return &sieve
}

// Score is higher for the signs of a vector that is more like the sieve's.
func (s *Sieve) Score(signs *Signs) (score int32) {
	for i := 0; i < len(signs); i += 4 {
		score += int32(s[i][signs[i]] + s[i+1][signs[i+1]] + s[i+2][signs[i+2]] + s[i+3][signs[i+3]])
	}
	return score
}

const (
	// Unrelated is about the highest similarity of texts that have nothing to do with each other.
	Unrelated = 0.15
	// wordShare is the similarity that having all of a question's words is worth.
	wordShare = 0.4
)

// Join adds a text's similarity to its score by words. wordsWorth is what a text with each of the question's words
// would score, so a question whose words are nowhere is decided by meaning, and a rare name by that name.
func Join(byWords, wordsWorth, similarity float32) float32 {
	return byWords + max(wordsWorth, 1)/wordShare*max(similarity-Unrelated, 0)
}
