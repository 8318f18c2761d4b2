package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// findClaude returns the path of Claude Code: CLAUDE_PATH if that is set, or else one that no tool can write to. It
// also looks where the installers put it, since Desktop's PATH is thin.
func findClaude(p *policy.Policy) (string, error) {
	if chosen := claudePathSetting.In(p.Settings); chosen != "" {
		claude, err := sandbox.FindProgram(p, chosen)
		if err != nil {
			return "", fmt.Errorf("CLAUDE_PATH is %s, which is no program, or is where the tools can write", chosen)
		}
		return claude, nil
	}
	machine := clients.ThisMachine()
	for _, found := range machine.ClaudeCodePrograms() {
		if claude, err := sandbox.FindProgram(p, found); err == nil {
			return claude, nil
		}
	}
	if claude, err := sandbox.New(p).FindProgram("claude"); err == nil && clients.IsClaudeCode(claude) {
		return claude, nil
	}
	return "", fmt.Errorf(
		"no Claude Code was found on the login shell's PATH or in %s; the person can set CLAUDE_PATH to its program",
		strings.Join(machine.ClaudeCodeFolders(), ", "),
	)
}

// modelVariables matches the variables that Claude Code needs to reach its model. The bridges that it starts give none
// of them to a command.
var modelVariables = lazy.Regexp(
	`(?i)^(?:ANTHROPIC_.*|AWS_.*|GOOGLE_.*|CLOUD_ML_REGION|VERTEX_.*|(?:HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|` +
		`SSL_CERT_.*|XDG_.*|TMPDIR|TEMP|TMP|CLAUDE_CONFIG_DIR|` +
		`CLAUDE_CODE_(?:OAUTH_TOKEN|USE_.*|SKIP_.*_AUTH|CLIENT_.*|DISABLE_.*|GIT_BASH_PATH)|` +
		`DISABLE_.*|DRAWBRIDGE_UNDER_TEST|ENABLE_TOOL_SEARCH|WSL_DISTRO_NAME)$`,
)

// disabledFeatures are the variables that keep Claude Code from reading a file or running a program on its own account,
// outside the fence.
var disabledFeatures = []string{
	"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
	"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1",
	"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1",
	"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
	"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1",
	"ENABLE_CLAUDEAI_MCP_SERVERS=false",
	"NoDefaultCurrentDirectoryInExePath=1",
}

// claudeCommand returns a command that runs Claude Code with only the environment that it needs.
func claudeCommand(ctx context.Context, p *policy.Policy, claude string, args ...string) (*exec.Cmd, error) {
	names := slices.Clone(p.PassEnv)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); modelVariables().MatchString(name) {
			names = append(names, name)
		}
	}
	cmd, err := sandbox.OwnCommand(ctx, p, append([]string{claude}, args...), names...)
	if err != nil {
		return nil, err
	}
	cmd.Env = slices.Concat(cmd.Env, disabledFeatures, []string{"PATH=" + searchPath(p, claude)})
	return cmd, nil
}

// searchPath returns the PATH for Claude Code. It starts with the program's own folder, where one from npm finds its
// Node, and has no folder that a job can write to.
func searchPath(p *policy.Policy, claude string) string {
	folders := append([]string{filepath.Dir(claude)}, filepath.SplitList(os.Getenv("PATH"))...)
	folders = slices.DeleteFunc(folders, func(folder string) bool {
		return !filepath.IsAbs(folder) || p.CouldBeWritten(filepath.Join(policy.RealPath(folder), "git"))
	})
	return strings.Join(folders, string(filepath.ListSeparator))
}

// claudeVersion runs Claude Code, and returns the version that it prints.
func claudeVersion(ctx context.Context, p *policy.Policy, claude string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd, err := claudeCommand(ctx, p, claude, "--version")
	if err != nil {
		return "", err
	}
	var printed reply.Tail
	cmd.Stdout = &printed
	ended, err := sandbox.Tether(cmd)
	if err == nil {
		err = <-ended
	}
	if err != nil {
		return "", fmt.Errorf("%s does not run: %w", claude, err)
	}
	return reply.Clip(reply.OneLine(strings.TrimSpace(printed.String())), 100), nil
}

// A serverEntry is a bridge in the MCP config that a job gets.
type serverEntry struct {
	Command string            `json:"command"`
	Env     map[string]string `json:"env"`
}

// servers returns, by server name, the bridges that the job gets: those that are installed and that
// JOB_BRIDGES allows on both sides. Each runs under the job's grant, narrowed by the sender's section for it.
func (j *runningJob) servers() map[string]serverEntry {
	p, sender := j.granted, j.message.Grant
	servers := map[string]serverEntry{}
	shared := p.Grant()
	for _, name := range catalog.Names() {
		isWithheld := func(only []string) bool { return len(only) > 0 && !slices.Contains(only, name) }
		if name == "relay" || isWithheld(p.JobBridges) || isWithheld(sender.JobBridges) {
			continue
		}
		program, err := sandbox.FindHelper(p, name+"-bridge")
		if err != nil {
			continue
		}
		grant := shared
		if section, has := sender.Sections[name]; has {
			grant = p.Narrowed(section).Grant()
		}
		grant.Start = policy.Portable(j.folder)
		servers[name+"-bridge"] = serverEntry{
			Command: program,
			Env: map[string]string{
				policy.GrantVariable: grant.Variable(),
				undo.JobVariable:     j.message.ID,
				"DRAWBRIDGE_HOME":    p.Home,
			},
		}
	}
	return servers
}

// flags returns the flags that turn off all of Claude Code's own tools and settings, and give it the bridges
// instead. It writes the two files that they name into the folder scratch.
func (j *runningJob) flags(scratch string) ([]string, error) {
	servers := j.servers()
	if len(servers) == 0 {
		return nil, errors.New("the job would have no tools: " +
			"no bridge that JOB_BRIDGES allows on both sides is beside relay-bridge or on PATH")
	}
	document := map[string]any{"mcpServers": servers}
	config, _ := json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // It is plain data.
	configFile := filepath.Join(scratch, "mcp.json")
	promptFile := filepath.Join(scratch, "instructions.md")
	err := errors.Join(
		os.WriteFile(configFile, config, 0o600),
		os.WriteFile(promptFile, []byte(instructions(j.granted, j.folder, j.mayAsk())), 0o600),
	)
	flags := []string{
		"-p", "--output-format", "stream-json", "--verbose",
		"--tools", "",
		"--setting-sources", "",
		"--disable-slash-commands", "--no-chrome",
		"--strict-mcp-config", "--mcp-config", configFile,
		"--append-system-prompt-file", promptFile,
		"--allowedTools", "mcp__" + strings.Join(slices.Sorted(maps.Keys(servers)), ",mcp__"),
		"--permission-mode", "dontAsk",
	}
	if model := j.message.Parameters["model"]; modelPattern().MatchString(model) {
		flags = append(flags, "--model="+model)
	}
	return flags, err
}
