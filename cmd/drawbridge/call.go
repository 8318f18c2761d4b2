package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "call [BRIDGE:]TOOL [JSON] [-- BRIDGE FLAG...]",
		Short:             "Call a tool as a model would, under the same policy",
		Long:              "Call a tool as a model would, under the same policy. JSON holds its arguments; - reads them from standard input.",
		Example:           `  drawbridge call read_file '{"path": "README.md", "limit": 20}'`,
		Args:              beforeDash(cobra.RangeArgs(1, 2)),
		ValidArgsFunction: completeTools,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		args, flags := splitAtDash(cmd, args)
		arguments, err := readArguments(args[1:], cmd.InOrStdin())
		if err != nil {
			return err
		}
		result, err := callTool(cmd.Context(), args[0], arguments, flags...)
		if err != nil {
			return err
		}
		if !*asJSON {
			return printResult(cmd, result)
		}
		if err := printJSON(cmd, result.CallToolResult); err != nil || !result.IsError {
			return err
		}
		return errReported
	}
	return cmd
}

func readArguments(args []string, stdin io.Reader) (json.RawMessage, error) {
	typed := strings.Join(args, "")
	if typed == "-" {
		data, err := io.ReadAll(stdin)
		if err != nil {
			return nil, err
		}
		if typed, _, err = textfile.Decode(data); err != nil {
			return nil, fmt.Errorf("the input %w", err)
		}
	}
	if typed = strings.TrimSpace(typed); typed == "" {
		typed = "{}"
	}
	if !strings.HasPrefix(typed, "{") || !json.Valid([]byte(typed)) {
		return nil, errors.New(`the arguments must be one JSON object, such as '{"path": "a.txt"}'`)
	}
	return json.RawMessage(typed), nil
}

// hints are words in a bridge's tool names. They only say which bridge to ask first.
var hints = map[string]string{
	"shell":      "run_ _job current_ change_dir",
	"search":     "grep code_analysis replace rename",
	"skills":     "skill",
	"task":       "task",
	"compliance": "compliance",
	"memory":     "entities observations relations nodes graph",
	"relay":      "claude trigger inbox conversation analyze project model mcp review browser from_code",
	"app":        "app_",
}

// callTool asks each bridge until one has the tool. BRIDGE:TOOL starts only that one, and may leave out the bridge's prefix.
func callTool(
	ctx context.Context,
	tool string,
	arguments json.RawMessage,
	flags ...string,
) (result client.Result, err error) {
	var named []string
	spellings := []string{tool}
	if bridge, name, isPaired := strings.Cut(tool, ":"); isPaired {
		named, spellings = []string{
			bridge,
		}, []string{
			name,
			strings.TrimSuffix(strings.ToLower(bridge), bridgeSuffix) + "_" + name,
		}
	}
	programs, err := findBridges(named)
	if err != nil {
		return result, err
	}
	isUnlikely := func(p program) int {
		return map[bool]int{false: 1}[slices.ContainsFunc(strings.Fields(hints[catalog.BridgeOf(p.name)]), func(word string) bool { return strings.Contains(tool, word) })]
	}
	slices.SortStableFunc(programs, func(a, b program) int { return isUnlikely(a) - isUnlikely(b) })
	var known []string
	for _, p := range programs {
		err := p.use(ctx, func(session *client.Session) error {
			// Asking first keeps calls that were meant for another bridge off the audit chain.
			names, err := session.Names(ctx)
			known = append(known, names...)
			if i := slices.IndexFunc(
				spellings,
				func(name string) bool { return slices.Contains(names, bridge.Listed(name)) },
			); i >= 0 {
				result, err = session.Call(ctx, spellings[i], arguments)
			}
			return err
		}, flags...)
		if err != nil || result.CallToolResult != nil {
			return result, err
		}
	}
	return result, fmt.Errorf(
		"there is no tool %q; did you mean %q? `drawbridge tools` lists them",
		tool,
		spelling.Nearest(spellings[0], known),
	)
}
