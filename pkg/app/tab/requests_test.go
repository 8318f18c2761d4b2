package tab

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

func TestARedirectBringsNothingOfAnAddressThatIsOffLimits(t *testing.T) {
	admits := func(url string, _ bool) bool { return !strings.Contains(url, "private") }
	p := New(nil, "", Options{URL: "http://a.invalid/", Log: &Log{}, Admits: admits})
	for _, event := range [][2]string{
		{"requestWillBeSent", `"documentURL":"http://a.invalid/go",` +
			`"request":{"method":"GET","url":"http://a.invalid/go"}`},
		{"requestWillBeSent", `"documentURL":"http://private.invalid/","redirectResponse":{"status":302},` +
			`"request":{"method":"GET","url":"http://private.invalid/"}`},
		{"responseReceived", `"response":{"status":200,"headers":{"X-Name":"private"}}`},
	} {
		params := gjson.Parse(`{"requestId":"1","type":"Document",` + event[1] + "}")
		p.HandleEvent(cdp.Event{Method: "Network." + event[0], Params: params})
	}
	listed := p.Requests()
	testkit.Equal(t, len(listed), 1)
	exchange, err := p.Exchange(t.Context(), listed[0].Seq) // With no connection, it could fetch no body.
	testkit.Check(t, err)
	testkit.Equal(t, exchange.Summary, "GET http://a.invalid/go → 302 (Document, 0s)")
	testkit.Equal(t, len(exchange.Received.Headers), 0)
}
