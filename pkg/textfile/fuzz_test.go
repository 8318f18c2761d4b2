package textfile

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzDecode(f *testing.F) {
	seeds := []string{"a\r\nb", "\xEF\xBB\xBFé", "\xFF\xFEa\x00\x3D\xD8\x00\xDE", "\xFE\xFF\x00a", "caf\xE9\x81"}
	for _, seed := range seeds {
		f.Add([]byte(seed), "a")
	}
	f.Fuzz(func(t *testing.T, data []byte, old string) {
		content, encoding, err := Decode(data)
		if err != nil {
			return
		}
		if back, err := encoding.Encode(content); err != nil || !bytes.Equal(back, data) {
			t.Fatalf("%q came back as %q (%v)", data, back, err)
		}
		same, _, err := Replace(t.Context(), content, Replacement{Old: old, New: old + "!"}, 1<<20)
		if err == nil && strings.Count(same, "!") != strings.Count(content, "!")+1 {
			t.Fatalf("replacing %q in %q gave %q", old, content, same)
		}
	})
}
