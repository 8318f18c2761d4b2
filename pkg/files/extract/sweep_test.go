package extract

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

func TestTheOldestTextsGoWhenTheCacheIsFull(t *testing.T) {
	w := testkit.NewWorld(t)
	c := newCache(w.State())
	defer c.close()
	var keys []string
	for age, content := range []string{"newer", "older"} {
		path := w.Write(content+".pdf", content)
		info, err := nofollow.Stat(path)
		testkit.Check(t, err)
		sum, err := c.contentOf(Document{ReaderAt: strings.NewReader(content), Path: path, Size: info.Size, Info: info})
		testkit.Check(t, err)
		keys = append(keys, sum+"-part")
		testkit.Check(t, c.fill(keys[age], func(w io.Writer) (wire.Outcome, error) {
			_, err := io.WriteString(w, "ten bytes\n")
			return wire.Outcome{}, err
		}))
		made := time.Now().Add(-time.Duration(age) * time.Hour)
		testkit.Check(t, os.Chtimes(filepath.Join(c.texts, keys[age]+wholeSuffix), made, made))
	}
	c.sweep(15)
	text, err := c.open(keys[0])
	testkit.Check(t, errors.Join(err, text.Close()))
	_, err = c.open(keys[1])
	testkit.Fails(t, err, ErrNotCached.Error())
}
