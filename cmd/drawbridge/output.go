package main

import (
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

const timeLayout = "2006-01-02 15:04:05"

// The terminal's codes for styles of text.
const (
	styleBold    = "1"
	styleDim     = "2"
	styleGreen   = "32"
	styleYellow  = "33"
	styleBoldRed = "1;31"
)

// printJSON prints a value as indented JSON. It uses encoding/json, for which mcp-go's types are written.
func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable prints rows in aligned columns. It quotes any cell that could drive the terminal, since a model chose
// much of what is in them.
func printTable(cmd *cobra.Command, rows [][]string) error {
	const padding = 2
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, padding, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = reply.OneLine(cell)
		}
		line := strings.TrimRight(strings.Join(row, "\t"), "\t")
		if _, err := table.Write([]byte(line + "\n")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// printResult prints a tool's answer, or returns its failure.
func printResult(cmd *cobra.Command, result client.Result) error {
	if result.IsError {
		return errors.New(result.Text())
	}
	cmd.Println(result.Text())
	return nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// styled returns text in a style, or as it is where standard output takes no styles.
func styled(style, text string) string {
	isOldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" // It would show the codes.
	if !isTerminal(os.Stdout) || os.Getenv("NO_COLOR") != "" || isOldConsole {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[m"
}

func bold(text string) string { return styled(styleBold, text) }
