// Drawbridge-reader reads, changes and makes documents for the bridge that starts it, which speaks to it as package
// wire describes. It is a program of its own so that it can run in a fence, and no bridge need link the document
// libraries.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	// maxStack ends a runaway recursion before it takes much memory.
	maxStack = 64 << 20
	// gcPercent trades memory for time, since most of what a parser makes is garbage at once.
	gcPercent = 200
)

func main() {
	sandbox.Serve() // This program is also the worker of its own fence.
	cache := flag.String("compile", "", "only compile the PDF engine into this folder")
	flag.Parse()
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(gcPercent)
	var err error
	if *cache != "" {
		err = document.CompileEngine(*cache)
	} else {
		err = document.Serve(os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
