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
	Command []string
	// Extensions are in lower case, each with its dot.
	Extensions []string
}

// serversSetting holds the servers that the person has added or turned off.
var serversSetting = policy.Declare("languageServers", parseLanguageServers)

// parseLanguageServers parses the value of the languageServers setting.
func parseLanguageServers(value any) (servers []LanguageServer, err error) {
	entries, isList := value.([]any)
	if !isList && policy.Unquoted(value) != "" {
		return nil, errors.New("it must be a list, in which each item has command and extensions")
	}
	for _, entry := range entries {
		server, err := parseLanguageServer(entry)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// parseLanguageServer parses one item of the setting. A command such as false or off turns the files' server off.
func parseLanguageServer(entry any) (LanguageServer, error) {
	fields, _ := entry.(map[string]any)
	command := fields["command"]
	extensions, err := policy.ParseNames(fields["extensions"])
	if err != nil || len(extensions) == 0 || len(fields) != 2 || policy.Unquoted(command) == "" {
		return LanguageServer{}, errors.New("each item must have just command and extensions, " +
			"as in {command: rust-analyzer, extensions: [.rs]}")
	}
	for i, extension := range extensions {
		extensions[i] = "." + strings.TrimLeft(strings.ToLower(extension), "*.")
	}
	if isOn, err := policy.ParseSwitch(command); err == nil && !isOn {
		return LanguageServer{Extensions: extensions}, nil
	}
	argv, err := parseCommand(command)
	return LanguageServer{Command: argv, Extensions: extensions}, err
}

// parseCommand returns the program and the arguments of a command that is given as a list, or as one line.
func parseCommand(value any) (argv []string, err error) {
	if _, isList := value.([]any); isList {
		argv, err = policy.ParseList(value, nil)
	} else {
		argv, err = policy.SplitCommand(policy.Unquoted(value))
	}
	if err != nil || len(argv) == 0 {
		return nil, fmt.Errorf("%q is not one command", policy.Unquoted(value))
	}
	if path, err := policy.FullPath(argv[0]); err == nil {
		argv[0] = path
	}
	return argv, nil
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
