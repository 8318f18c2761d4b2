package document

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

func TestHTMLIsReadAsItShows(t *testing.T) {
	for html, want := range map[string]string{
		"<h2>A\n b</h2><script>x</script>10<sup>6</sup> <s>$4</s><br>c": "## A b\n10^6 ~~$4~~\nc",
		`<p hidden>a</p><p style="Display: None">b</p>`:                 "[hidden: a]\n[hidden: b]",
		`<ol start=3 type=a><li><p>x<ul><li>y</ul><li value=9>z</ol>`:   "c. x\n  - y\ni. z",
		`<blockquote><a href="https://a.example">b</a></blockquote>`:    "> [b](https://a.example)",
		`<img alt=Map><img alt=""><input type=checkbox checked>`:        "[picture: Map][x]",
		`<select><option>a<option selected>b</select><pre>c` + "\n d":   "[field: b]\n```\nc\n d\n```",
		"<meta charset=windows-1250>\xb3\xf3d\x9f":                      "łódź",
		"<table><tr><td><table><tr><td>a<td>b</table></table>":          "| a | b |",
		"<table><caption>T<tr><th colspan=2>a<th rowspan=2>b<tr><td><td>c</table>": "T\n| a | ← | b |\n" +
			"|---|---|---|\n|  | c | ↑ |",
	} {
		testkit.Equal(t, read(t, []byte(html)), want+"\n")
	}
}

func TestABookIsReadInOrderUnlessItIsEncrypted(t *testing.T) {
	files := []string{
		"mimetype",
		"application/epub+zip",
		"META-INF/container.xml",
		`<container><rootfile full-path="book/all.opf"/></container>`,
		"book/all.opf",
		`<package><metadata><dc:title>Tides</dc:title></metadata><manifest><item id="a" href="a%20b.xhtml"/>` +
			`<item id="c" href="c.xhtml"/></manifest><spine><itemref idref="c"/><itemref idref="a"/></spine></package>`,
		"book/a b.xhtml",
		`<html><head><title/></head><body><script src="x"/><p>Ebb</p></body></html>`,
		"book/c.xhtml",
		`<body>Flood<a epub:type="noteref" href="#n">1</a></body>`,
	}
	testkit.Equal(
		t,
		read(t, zipOf(t, files...)),
		"Title: Tides\n--- part 1 of 2 ---\nFlood^1\n--- part 2 of 2 ---\nEbb\n",
	)
	_, err := textOf(zipOf(t, append(files, "META-INF/encryption.xml", `<a URI="book/c.xhtml"/>`)...), wire.Part{})
	testkit.Fails(t, err, "encrypted")
}

func TestAnEmailShowsTheOneThatItForwards(t *testing.T) {
	const email = "From sender Mon Jan  5 2026\nSubject: =?shift_jis?B?k/qWew==?=\n" +
		"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain; format=flowed\n\nOne \nline\n" +
		"--b\nContent-Type: message/rfc822\n\nSubject: Inner\n\nHello\n--b--\n"
	text, _, err := ask(wire.Request{Action: wire.ReadText, Extension: ".eml"}, []byte(email))
	testkit.Check(t, err)
	testkit.Equal(t, string(text), "Subject: 日本\nOne line\n[attached e-mail]\nSubject: Inner\nHello\n")
}
