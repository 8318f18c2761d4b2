package bridge

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
)

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a.b",` +
		`"arguments":{"n":"5","list":"[{\"on\":\"TRUE\"}]","env":{"A":"b"}},"_meta":{"progressToken":"p"}}}`))
	f.Add([]byte(`{"method":"tools/call","params":{"name":"a","arguments":{"n":"\ud800"}},"id":"x"}`))
	f.Add([]byte(`[{"id":1`))
	input := args.Of(reflect.TypeFor[struct {
		N    *int                `json:"n,omitempty" min:"0"`
		List []struct{ On bool } `json:"list,omitempty"`
		Env  map[string]string   `json:"env,omitempty"`
	}]())
	f.Fuzz(func(t *testing.T, line []byte) {
		r := decodeRequest(line, false)
		for _, echoed := range []jsontext.Value{r.id, r.progress.token} {
			if len(echoed) > 0 && !echoed.IsValid() {
				t.Fatalf("%q would go into a reply", echoed)
			}
		}
		_, _, _ = input.Bind(r.arguments)
	})
}
