package modelfiles

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAFetchGoesOnAndKeepsOnlyTheRightFile(t *testing.T) {
	const content = "0123456789"
	w := testkit.NewWorld(t)
	file := File{Name: "weights", Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	folder := Folder{Path: w.Path("model"), Files: []File{file}}
	fetchFrom := func(serve http.HandlerFunc) error {
		hub := httptest.NewServer(serve)
		defer hub.Close()
		return folder.Fetch(t.Context(), hub.URL, func(int64) {})
	}
	sending := func(body string) http.HandlerFunc {
		return func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, body) }
	}

	testkit.Fails(t, fetchFrom(http.NotFound), "404")
	testkit.Fails(t, fetchFrom(sending("9876543210")), "wrong SHA-256")
	w.Lacks("model/weights.part")
	testkit.Fails(t, fetchFrom(sending(content[:4])), "run the command again")
	testkit.Equal(t, folder.Check(), ErrMissing)

	asked := ""
	testkit.Check(t, fetchFrom(func(out http.ResponseWriter, request *http.Request) {
		asked = request.URL.Path + " " + request.Header.Get("Range")
		http.ServeContent(out, request, "", time.Time{}, strings.NewReader(content))
	}))
	testkit.Equal(t, asked, "/"+Name+"/resolve/"+revision+"/weights bytes=4-")
	testkit.Check(t, fetchFrom(http.NotFound)) // Nothing is left to ask for.

	// A damaged file is mended, also by a hub that ignores the range.
	w.Write("model/weights", "0123456780")
	w.Write("model/weights.part", "xx")
	testkit.Fails(t, folder.Check(), "damaged")
	testkit.Check(t, fetchFrom(sending(content)))
	w.Holds("model/weights", content)

	testkit.Check(t, folder.Remove())
	w.Lacks("model")
}
