package bert

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestVectorsAreThoseOfThePublishersLibrary(t *testing.T) {
	folder := testkit.ModelFolder(t)
	weights, err := os.Open(filepath.Join(folder, "model.safetensors"))
	testkit.Check(t, err)
	defer weights.Close()
	vocabulary, err := os.ReadFile(filepath.Join(folder, "vocab.txt"))
	testkit.Check(t, err)
	model, err := Load(weights, string(vocabulary))
	testkit.Check(t, err)

	var references []struct {
		Text  string
		Start []float64
	}
	data, err := os.ReadFile("testdata/reference.json")
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(data, &references))
	testkit.Equal(t, len(references), 7)
	for _, reference := range references {
		vector, err := model.Embed(reference.Text)
		testkit.Check(t, err)
		for i, want := range reference.Start {
			if got := float64(vector[i]); !(math.Abs(got-want) < 1e-4) {
				t.Fatalf("number %d for %.40q is %f, want %f", i, reference.Text, got, want)
			}
		}
	}
}

func TestTheKernelMultipliesAsPlainCodeDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Small whole numbers give the same sums in any order.
	numbers := func(count int) []float32 {
		values := make([]float32, count)
		for i := range values {
			values[i] = float32(random.IntN(17) - 8)
		}
		return values
	}
	for depth := 1; depth < 70; depth++ {
		inStep, outStep := depth+random.IntN(5), tileColumns+random.IntN(5)
		in, panel := numbers(tileRows*inStep), numbers(depth*tileColumns)
		got, want := make([]float32, tileRows*outStep), make([]float32, tileRows*outStep)
		multiplyTile(got, outStep, in, inStep, panel)
		multiplyTilePlainly(want, outStep, in, inStep, panel)
		testkit.Equal(t, got, want)
	}
}
