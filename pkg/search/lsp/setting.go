package lsp

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A LanguageServer is a program that speaks LSP on its standard streams, and the files that it is for.
type LanguageServer struct {
	// Command is empty if the person has turned these files' server off.
	Command    []string
	Extensions []string
}

// serversSetting holds the servers that the person has added or turned off.
var serversSetting = policy.Declare("languageServers", parseLanguageServers)

func parseLanguageServers(value any) (servers []LanguageServer, err error) {
	entries, isList := value.([]any)
	if !isList && policy.Word(value) != "" {
		return nil, errors.New("it must be a list, in which each item has command and extensions")
	}
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		var server LanguageServer
		if server.Extensions, err = policy.ParseNames(
			fields["extensions"],
		); err != nil || len(server.Extensions) == 0 || len(fields) != 2 ||
			policy.Word(fields["command"]) == "" {
			return nil, errors.New(
				"each item must have just command and extensions, as in {command: rust-analyzer, extensions: [.rs]}",
			)
		}
		for i, extension := range server.Extensions {
			server.Extensions[i] = "." + strings.TrimLeft(strings.ToLower(extension), "*.")
		}
		if on, err := policy.ParseSwitch(fields["command"]); on || err != nil {
			if server.Command, err = parseTemplate(fields["command"]); err != nil {
				return nil, err
			}
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// parseTemplate takes a command as a list of words, or as one line.
func parseTemplate(value any) (words []string, err error) {
	if _, isList := value.([]any); isList {
		words, err = policy.ParseList(value, nil)
	} else {
		words, err = policy.SplitCommand(policy.Word(value))
	}
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("%q is not one command", policy.Word(value))
	}
	if path, err := policy.FullPath(words[0]); err == nil {
		words[0] = path
	}
	return words, nil
}

// installedServers returns the programs that the person has named by a full path. The fence must show them.
func installedServers(p *policy.Policy) (programs []string) {
	for _, server := range serversSetting.In(p.Settings) {
		if len(server.Command) > 0 && filepath.IsAbs(server.Command[0]) {
			programs = append(programs, server.Command[0])
		}
	}
	return programs
}
