package clients

import (
	"slices"
	"testing"
)

// FuzzConfig holds that an edit leaves a file that parses, with the other entries as they were.
func FuzzConfig(f *testing.F) {
	f.Add([]byte("\uFEFF{ // c\r\n\"mcpServers\": {\"a\": {\"command\": \"x\"}, /* d */ \"ours\": [],},}"))
	f.Add([]byte(`{"mcpServers": null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (*Config, error) {
			c := NewConfig(PlaceAt(Cursor, "mcp.json"))
			c.original = data
			return c, c.parse()
		}
		before, err := read(data)
		if err != nil {
			return
		}
		c, _ := read(data)
		for _, edit := range []func() bool{
			func() bool { return c.SetEntry("ours", Entry{Command: "y"}) == nil },
			func() bool { return c.RemoveEntry("ours") },
		} {
			isDone := edit()
			after, err := read(c.Bytes())
			isDisturbed := func(name string) bool {
				return name != "ours" && before.Raw(name).Raw != after.Raw(name).Raw
			}
			if !isDone || err != nil || slices.ContainsFunc(before.Names(), isDisturbed) {
				t.Fatalf("%q became %q (%v)", data, c.Bytes(), err)
			}
		}
	})
}
