package main

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

var continuation = regexp.MustCompile(`\n\[partial: .*continue with offset=(\d+)(?:, column=(\d+))?.*]$`)

// readInPages follows the replies' own advice to the end of a file, and gives its text.
func readInPages(b *bridgetest.Bridge, path string, limit int) string {
	b.T.Helper()
	var whole strings.Builder
	for request := (args{"path": b.Path(path), "limit": limit}); ; {
		page := b.OK("read_file", request)
		next := continuation.FindStringSubmatch(page)
		whole.WriteString(
			regexp.MustCompile(`(?m)^\d+\t`).ReplaceAllString(continuation.ReplaceAllString(page, ""), ""),
		)
		if next == nil {
			return whole.String()
		}
		request["offset"], request["column"] = next[1], cmp.Or(next[2], "0")
		if next[2] == "" {
			whole.WriteByte('\n')
		}
	}
}

func TestNoPageSplitsACharacter(t *testing.T) {
	b := bridgetest.New(t)
	lines := strings.TrimSuffix(strings.Repeat("語語語語語語語\n", 3000), "\n")
	path := b.Write("lines.txt", lines)
	testkit.Equal(t, readInPages(b, path, 0), lines)
	testkit.Equal(t, readInPages(b, path, 700), lines)
	testkit.Equal(t, b.OK("read_file", args{"path": path, "offset": -2}), "2999\t語語語語語語語\n3000\t語語語語語語語")

	long := "short\n" + strings.Repeat("a語😀", 30_000) + "\nlast"
	testkit.Equal(t, readInPages(b, b.Write("long.txt", long), 0) == long, true)
}

func TestALargeFileComesInPagesThatSaySo(t *testing.T) {
	b := bridgetest.New(t)
	line := strings.Repeat("x", 99) + "\n"
	b.Write("big.log", strings.Repeat(line, 400_000)+"end\n")
	testkit.Contains(t, b.OK("read_file", at("big.log")), "[partial: lines 1 to ", "40 MB", "continue with offset=")
	testkit.Contains(t, b.OK("read_file", args{"path": "big.log", "offset": -1}), "400001\tend")
	testkit.Contains(t, b.OK("read_file", args{"path": "big.log", "offset": 400_001}), "400001\tend")
	for _, last := range []int{1, 3, 2} { // The count is remembered, in either direction.
		testkit.Contains(t, b.OK("read_file", args{"path": "big.log", "offset": -last}), "400001\tend")
	}
	b.Write("big.log", strings.Repeat("\n", 100)+strings.Repeat(line, 399_999)+"end\n")
	testkit.Contains(t, b.OK("read_file", args{"path": "big.log", "offset": -1}), "400100\tend")
	b.Write("big.log", strings.Repeat(line, 400_000)+"end\n")
	b.Fails("read_file", args{"path": "big.log", "offset": 400_002}, "has 400001 lines")
	b.Write("line.json", strings.Repeat("y", 5_000_000))
	testkit.Contains(t, b.OK("read_file", at("line.json")), "[partial: line 1 goes on", "column=")
}

func TestEncodingsAreReadAndNamed(t *testing.T) {
	b := bridgetest.New(t)
	for content, want := range map[string]string{
		"\xff\xfec\x00a\x00f\x00\xe9\x00": "UTF-16LE", "\xfe\xff\x00c\x00a\x00f\x00\xe9": "UTF-16BE",
		"\xef\xbb\xbfcafé": "BOM", "caf\xe9": "1252", "café\r\n": "CRLF",
	} {
		about, text, _ := strings.Cut(b.OK("read_file", at(b.Write("a.txt", content))), "\n")
		testkit.Contains(t, about, want)
		testkit.Equal(t, text, "1\tcafé")
	}
	b.Fails("read_file", at(b.Write("a.bin", "\x7fELF\x00\x01")), "binary")
	testkit.Equal(t, b.OK("read_file", at(b.Write("empty", ""))), "[the file is empty]")
}

func TestAnImageIsKnownByItsBytesAndFitsAClient(t *testing.T) {
	b := bridgetest.New(t)
	shown := func(name string, content []byte) (mimeType string, size image.Config) {
		result, err := json.Marshal(b.Try("read_file", at(b.Write(name, string(content)))))
		testkit.Check(t, err)
		block := gjson.GetBytes(result, `content.#(type=="image")`)
		size, _, _ = image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(block.Get("data").Str)))
		return block.Get("mimeType").Str, size
	}
	var photo, wide bytes.Buffer
	testkit.Check(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	testkit.Check(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 9408, 60))))

	mimeType, _ := shown("shot.png", []byte("<html>not found</html>"))
	testkit.Equal(t, mimeType, "")
	mimeType, size := shown("b.png", photo.Bytes())
	testkit.Equal(t, fmt.Sprint(mimeType, size.Width), "image/jpeg8")
	_, size = shown("wide.png", wide.Bytes())
	testkit.Equal(t, [2]int{size.Width, size.Height}, [2]int{1568, 10})
	b.Fails("read_file", at(b.Write("cut.png", wide.String()[:100])), "damaged")
}

func TestOneFailureHidesNoOtherFile(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("big.txt", strings.Repeat("line\n", 50_000))
	b.Write("small.txt", "whole")
	testkit.Contains(t, b.OK("read_multiple_files", args{"paths": []string{"big.txt", "smal.txt", "small.txt"}}),
		"[partial: lines 1 to ", `did you mean "small.txt"`, "1\twhole")
}

func TestFileInfo(t *testing.T) {
	b := bridgetest.New(t)
	b.Link("link", b.Write("a.txt", "a\r\nb\r\n"))
	info := bridgetest.Record[files.Info](b, "get_file_info", at("link"))
	testkit.Equal(t, []any{info.Path, info.Link, info.Type, *info.Size, *info.Lines, info.LineEndings, info.Writable},
		[]any{b.Path("a.txt"), b.Path("link"), "file", int64(6), 2, "CRLF", true})
}

func TestGlobsAndListingsSayWhatTheySkipped(t *testing.T) {
	b := bridgetest.New(t)
	for _, name := range []string{".git/HEAD", "src/a.go", "src/sub/b.go", "out/c.go"} {
		b.Write(name, "x")
	}
	b.Write(".gitignore", "out/\n")
	found := b.OK("glob_search", args{"pattern": "**/*.go"})
	testkit.Contains(t, found, b.Path("src/a.go"), b.Path("src/sub/b.go"), "out/", "includeIgnored")
	testkit.Omits(t, found, "c.go")
	testkit.Contains(t, b.OK("glob_search", args{"pattern": "**/*.go", "includeIgnored": true}), b.Path("out/c.go"))
	testkit.Contains(
		t,
		b.OK("list_directory", args{"path": ".", "depth": 2}),
		"\nsrc/\nsrc/a.go\t1 B\t",
		"\nsrc/sub/\n[skipped: 1 ignored",
		"out/",
	)
	b.Fails("glob_search", args{"pattern": "[a"}, "not a valid glob")
}

func TestAProjectsOwnFileComesBeforeItsDependencies(t *testing.T) {
	b := bridgetest.New(t)
	own := b.Write("package.json", "{}")
	for i := range 5000 {
		b.Write("node_modules/"+strconv.Itoa(i)+"/package.json", "{}")
	}
	found := b.OK("glob_search", args{"pattern": "**/package.json"})
	testkit.Equal(t, strings.HasPrefix(found, own+"\n"), true)
	testkit.Contains(t, found, "1-200 of 5001; continue with offset=200")
}
