package ondisk

import (
	"os"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestARenameOutlastsAReaderThatHoldsTheFile(t *testing.T) {
	w := testkit.NewWorld(t)
	reader, err := os.Open(w.Write("old", "old"))
	testkit.Check(t, err)
	time.AfterFunc(100*time.Millisecond, func() { reader.Close() })
	testkit.Check(t, Rename(w.Write("new", "new"), w.Path("old")))
	w.Holds("old", "new")
}
