package relay

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

func TestContextAlwaysFitsAndKeepsEveryHeading(t *testing.T) {
	const size = 2000
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		var headings, pieces []string
		for i := range 1 + random.IntN(8) {
			headings = append(headings, fmt.Sprintf("## %d\n", i))
			pieces = append(pieces, headings[i]+strings.Repeat("é \"\n", random.IntN(500)))
		}
		joined := joinToFit(pieces, size)
		testkit.Contains(t, joined, headings...)
		if got := reply.JSONSize(joined); got > size {
			t.Fatalf("the context takes %d bytes, want at most %d", got, size)
		}
	}
}
