package install

import (
	"context"
	"fmt"
	"io"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// compilePDFEngine spares the first PDF the seconds that this takes. If it fails, that PDF has another try.
func compilePDFEngine(ctx context.Context, out io.Writer, settings policy.Settings) {
	if policy.IsUnderTest() {
		return
	}
	if err := extract.CompileEngine(ctx, policy.New(settings)); err != nil {
		fmt.Fprintln(out, "The PDF engine could not be compiled:", reply.Printable(err.Error()))
		return
	}
	fmt.Fprintln(out, "The PDF engine is compiled.")
}
