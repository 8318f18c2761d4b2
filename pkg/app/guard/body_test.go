package guard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

func TestBodies(t *testing.T) {
	const form, parts = "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"
	part := func(attributes, value string) string {
		return "--b\r\nContent-Disposition: form-data; " + attributes + "\r\n\r\n" + value + "\r\n"
	}
	for _, body := range []struct{ contentType, text, want string }{
		{"", "", `null`},
		{"text/plain", `[{"apiKey":"hunter2"},1e400]`, `[{"apiKey":"[REDACTED]"},1e400]`},
		{"application/json", `{"password":"hunter2"`, `"{\"password\":[REDACTED]"`},
		{form, "a=1&a=2&new+password=hunter2", `{"a":["1","2"],"new password":"[REDACTED]"}`},
		{form, "token=hunter2&a=%zz", `"token=[REDACTED]\u0026a=%zz"`},
		{parts, part(`name="f"; filename="a.txt"`, "x") + "--b--", `{"f":"[the file a.txt]"}`},
		{parts, part(`name="password"`, "hunter2"), `{"[cut]":"the rest cannot be read as a form"}`},
		{"image/png", "\x89PNG", `"[4 bytes that are not text]"`},
	} {
		got, err := json.Marshal(MaskBody(body.contentType, body.text, 1000))
		testkit.Check(t, err)
		testkit.Equal(t, string(got), body.want)
	}
}

func TestTheCutOfABodyShowsNoPartOfASecret(t *testing.T) {
	cut := MaskBody("text/plain", strings.Repeat("a ", 44)+"ghp_"+strings.Repeat("aB3", 12)+" and more", 100).(string)
	testkit.Contains(t, cut, "[cut: the body has 137 bytes]")
	testkit.Omits(t, cut, "aB3")
}

func TestHeadersAreBounded(t *testing.T) {
	headers := map[string]string{"cookie": "sid=4711"}
	for i := range 200 {
		headers[fmt.Sprint("x-", i)] = strings.Repeat("v", 5000)
	}
	masked := MaskHeaders(headers)
	testkit.Equal(t, masked["cookie"], "[REDACTED]")
	testkit.Contains(t, masked["[cut]"], "more headers")
	testkit.Equal(t, reply.JSONSize(masked) < 6000, true)
}
