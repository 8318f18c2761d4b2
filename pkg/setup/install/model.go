package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning/modelfiles"
)

const megabyte = 1_000_000

// GetModel fetches the embedding model into its folder. On a terminal it shows a progress bar.
func GetModel(ctx context.Context, out io.Writer, folder modelfiles.Folder) error {
	const barWidth = 30
	fmt.Fprintf(out, "Fetching %s (%d MB, %s) from %s\n",
		modelfiles.Name, folder.Size()/megabyte, modelfiles.Licence, modelfiles.Hub())
	file, isFile := out.(*os.File)
	showsBar, hasBar := isFile && term.IsTerminal(int(file.Fd())), false
	err := folder.Fetch(ctx, modelfiles.Hub(), func(bytes int64) {
		if hasBar = showsBar; showsBar {
			bar := strings.Repeat("#", int(bytes*barWidth/folder.Size()))
			fmt.Fprintf(out, "\r[%-*s] %d MB", barWidth, bar, bytes/megabyte)
		}
	})
	if hasBar {
		fmt.Fprintln(out)
	}
	if err == nil {
		fmt.Fprintf(out, "The model is in %s. Running bridges use it from their next search.\n", folder.Path)
	}
	return err
}

// missingModel returns the model's folder, and whether a bridge of the plan would use the model and it is not there.
func (p *plan) missingModel() (folder modelfiles.Folder, isWanted bool) {
	folder = modelfiles.In(p.settings.ModelFolder())
	isPlanned := func(bridge string) bool { return includesBridge(p.bridges, bridge) }
	return folder, slices.ContainsFunc([]string{"memory", "task", "skills"}, isPlanned) && folder.Check() != nil
}

// offerModel asks whether to fetch the model, if it is wanted. What is installed stays whatever becomes of that.
func (d *dialogue) offerModel(ctx context.Context, p *plan) error {
	folder, isWanted := p.missingModel()
	question := fmt.Sprintf(
		"Fetch a model of %d MB, with which searches understand other words?",
		folder.Size()/megabyte,
	)
	if isWanted && d.confirm(question, true) && d.err == nil {
		return GetModel(ctx, d.Out, folder)
	}
	return nil
}
