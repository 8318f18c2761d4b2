// Drawbridge-reader prints the text of the PDF, docx or xlsx file on its standard input. It is a program of its own so
// that filesystem-bridge can run it in a fence, and need not link the document libraries.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// Package files acts on these exit codes. Go itself exits with 2 after a panic.
const (
	exitRefused      = 1
	exitEngineFailed = 3
)

func main() {
	sandbox.Serve() // This program is also the worker of its own fence.
	err := run()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	if _, engineFailed := errors.AsType[document.EngineError](err); engineFailed {
		os.Exit(exitEngineFailed)
	}
	os.Exit(exitRefused)
}

// run parses the flags, and either compiles the PDF engine or prints the document's text.
func run() error {
	var options document.Options
	flag.StringVar(&options.Pages, "pages", "", "a PDF's pages, such as 3-5,9")
	flag.StringVar(&options.Sheet, "sheet", "", "a workbook's sheet, by name or number")
	flag.StringVar(&options.CacheFolder, "cache", "", "a folder in which to keep the compiled PDF engine")
	size := flag.Int64("size", 0, "the document's size in bytes, if it comes through a pipe")
	compile := flag.Bool("compile", false, "only compile the PDF engine into the cache")
	flag.Parse()

	if *compile {
		return document.CompileEngine(options.CacheFolder)
	}
	input, err := document.Load(os.Stdin, *size)
	if err != nil {
		return err
	}
	return document.WriteText(os.Stdout, input, options)
}
