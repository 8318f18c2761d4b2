package main

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

const shiftJIS = "name=\x93\xfa\x96\x7b\x8c\xea\n"

func TestNoErrorAdvisesAStepThatLosesContent(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("japanese.txt", shiftJIS)
	b.Write("letter.docx", "PK\x03\x04\x00\x00[Content_Types].xml")
	for _, refusal := range []string{
		b.Fails("edit_file", edit("japanese.txt", "name", "名前")),
		b.Fails("write_file", with(write("japanese.txt", "名前"), "append", true)),
		b.Fails("edit_file", edit("japanese.txt", "", "x")),
		b.Fails("edit_file", edit("letter.docx", "a", "b")),
		b.Fails("write_file", write("letter.docx", "text")),
	} {
		testkit.Omits(t, refusal, "write_file", "delete_file", "rewrite")
	}
}

func TestAWriteThatChangesTheEncodingSaysHowToGoBack(t *testing.T) {
	b := bridgetest.New(t)
	testkit.Contains(t, b.OK("write_file", write(b.Write("japanese.txt", shiftJIS), "名前")), "UTF-8", "undo_change")
}
