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
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call [BRIDGE:]TOOL [JSON] [-- BRIDGE FLAG...]",
		Short: "Call a tool as a model would, under the same policy",
		Long: "Call a tool as a model would, under the same policy. " +
			"JSON holds its arguments; - reads them from standard input.",
		Example:           `  drawbridge call read_file '{"path": "README.md", "limit": 20}'`,
		Args:              beforeDash(cobra.RangeArgs(1, 2)),
		ValidArgsFunction: completeTools,
	}
	asJSON, target := jsonFlag(cmd), appFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		args, bridgeFlags := splitAtDash(cmd, args)
		arguments, err := readArguments(optionalArg(args[1:]), cmd.InOrStdin())
		if err != nil {
			return err
		}
		result, err := callTool(cmd.Context(), args[0], arguments, append(target(), bridgeFlags...))
		if err != nil {
			return err
		}
		if !*asJSON {
			return printResult(cmd, result)
		}
		if err := printJSON(cmd, result.CallToolResult); err != nil {
			return err
		}
		if result.IsError {
			return errReported
		}
		return nil
	}
	return cmd
}

// readArguments returns a tool's arguments as a JSON object: the typed one, or for "-" the one on stdin.
func readArguments(typed string, stdin io.Reader) (json.RawMessage, error) {
	if typed == "-" {
		data, err := io.ReadAll(stdin)
		if err != nil {
			return nil, err
		}
		typed, _, err = textfile.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("the input %w", err)
		}
	}
	typed = strings.TrimSpace(typed)
	if typed == "" {
		typed = "{}"
	}
	if !strings.HasPrefix(typed, "{") || !json.Valid([]byte(typed)) {
		return nil, errors.New(`the arguments must be one JSON object, such as '{"path": "a.txt"}'`)
	}
	return json.RawMessage(typed), nil
}

// callTool starts one bridge after another until one has the tool, and calls it there. A tool that is typed as
// BRIDGE:TOOL starts only that bridge, and may leave out the bridge's prefix.
func callTool(ctx context.Context, tool string, arguments json.RawMessage, flags []string) (client.Result, error) {
	var named []string
	spellings := []string{tool}
	if bridgeName, name, found := strings.Cut(tool, ":"); found {
		named = []string{bridgeName}
		prefix := strings.TrimSuffix(strings.ToLower(bridgeName), catalog.Suffix)
		spellings = []string{name, prefix + "_" + name}
	}
	bridges, err := programs.FindBridges(named)
	if err != nil {
		return client.Result{}, err
	}
	var known []string
	for _, program := range likeliestFirst(bridges, tool) {
		session, err := program.Start(ctx, flags)
		if err != nil {
			return client.Result{}, err
		}
		result, listed, err := callIfListed(ctx, session, spellings, arguments)
		session.Close()
		if err != nil || result.CallToolResult != nil {
			return result, err
		}
		known = append(known, listed...)
	}
	return client.Result{}, fmt.Errorf("there is no tool %q; did you mean %q? `drawbridge tools` lists them",
		tool, spelling.Nearest(spellings[0], known))
}

// callIfListed calls the first of a tool's spellings that the bridge has. If it has none, the result is empty, and
// listed names the tools that it does have. Asking first keeps calls meant for another bridge off the audit chain.
func callIfListed(
	ctx context.Context, session *client.Session, spellings []string, arguments json.RawMessage,
) (result client.Result, listed []string, err error) {
	listed, err = session.Names(ctx)
	for _, name := range spellings {
		if slices.Contains(listed, bridge.ListedName(name)) {
			result, err = session.Call(ctx, name, arguments)
			break
		}
	}
	return result, listed, err
}

// toolNameHints holds, for a bridge, parts of its tools' names. They only say which bridge to start first, so a bridge
// that is missing here is found all the same.
var toolNameHints = map[string]string{
	"shell":      "run_ _job current_ change_dir",
	"search":     "grep code_analysis replace rename",
	"skills":     "skill",
	"task":       "task",
	"compliance": "compliance",
	"memory":     "entities observations relations nodes graph",
	"relay":      "claude trigger inbox conversation analyze project model mcp review browser from_code",
	"app":        "app_",
}

// likeliestFirst returns the bridges with those first whose hints match the tool's name.
func likeliestFirst(bridges []programs.Program, tool string) []programs.Program {
	isInName := func(hint string) bool { return strings.Contains(tool, hint) }
	var likely, others []programs.Program
	for _, program := range bridges {
		if slices.ContainsFunc(strings.Fields(toolNameHints[program.Bridge()]), isInName) {
			likely = append(likely, program)
		} else {
			others = append(others, program)
		}
	}
	return append(likely, others...)
}
