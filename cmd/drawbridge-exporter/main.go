// Drawbridge-exporter sends the audit chain to an OTLP endpoint. Bridges and `drawbridge audit export` start it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/drawbridge-mcp/drawbridge/pkg/export"
	"github.com/drawbridge-mcp/drawbridge/pkg/export/otlp"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func main() {
	follow := flag.Bool("follow", false, "wait out failures, and stay for further entries")
	flag.Parse()
	settings, err := policy.Load("", nil)
	if err == nil {
		err = otlp.Run(context.Background(), export.Target{Settings: settings}, *follow)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "drawbridge-exporter:", err)
		os.Exit(1)
	}
}
