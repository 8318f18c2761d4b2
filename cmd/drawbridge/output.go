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

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func limitFlag(cmd *cobra.Command) *uint {
	return cmd.Flags().UintP("limit", "n", 50, "how many to show; 0 is all")
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable quotes any cell that could drive the terminal, since a model chose much of what is in them.
func printTable(cmd *cobra.Command, rows [][]string) error {
	const padding = 2
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, padding, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = reply.OneLine(cell)
		}
		if _, err := table.Write([]byte(strings.TrimRight(strings.Join(row, "\t"), "\t") + "\n")); err != nil {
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

// coloured leaves Windows' older console alone, which would show the codes.
func coloured(style, words string) string {
	if !isTerminal(os.Stdout) || os.Getenv("NO_COLOR") != "" ||
		runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" {
		return words
	}
	return "\x1b[" + style + "m" + words + "\x1b[m"
}
