// Package lsp runs language servers inside the fence, and asks them about code.
//
// Start at Pool.Use, which lends out a Session that has been told of every change on disk. What a server answers is not
// trusted: a path in it has not passed the policy.
package lsp

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Server is a kind of language server.
type Server struct {
	LanguageServer
	// Install is the command that installs it, if that is known.
	Install string
	// projectFiles mark the top of a project, and say how it is built.
	projectFiles []string
	// options are sent to it as its initializationOptions.
	options object
	// findsFiles says that it looks for uses in files that have not been opened.
	findsFiles bool
}

// Name returns the name of the server's program. The server must not be turned off.
func (s *Server) Name() string { return filepath.Base(s.Command[0]) }

// Handles reports whether the server is for a file, going by its extension.
func (s *Server) Handles(path string) bool {
	return slices.Contains(s.Extensions, strings.ToLower(filepath.Ext(path)))
}

// Servers returns the servers in the person's settings, and then the built-in ones. The first that handles a file is
// used.
func Servers(p *policy.Policy) (all []*Server) {
	for _, configured := range serversSetting.In(p.Settings) {
		all = append(all, &Server{
			LanguageServer: configured,
			projectFiles:   []string{"Cargo.toml", "pom.xml", "build.gradle", "compile_commands.json", "Gemfile"},
		})
	}
	return append(all, builtIn()...)
}

// builtIn returns the servers that need no setting.
func builtIn() []*Server {
	command := func(line, extensions string) LanguageServer {
		return LanguageServer{Command: strings.Fields(line), Extensions: strings.Fields(extensions)}
	}
	return []*Server{
		{
			LanguageServer: command("gopls", ".go"),
			Install:        "go install golang.org/x/tools/gopls@latest",
			projectFiles:   []string{"go.mod", "go.work", "go.sum"},
			options:        object{"pullDiagnostics": true},
			findsFiles:     true,
		},
		{
			LanguageServer: command("typescript-language-server --stdio", ".ts .tsx .mts .cts .js .jsx .mjs .cjs"),
			Install:        "npm install -g typescript-language-server typescript@5",
			projectFiles: []string{
				"tsconfig.json", "jsconfig.json", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock",
			},
			// Its syntax server answers from one file alone while the project loads.
			options: object{"tsserver": object{"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": true},
		},
		{
			LanguageServer: command("pyright-langserver --stdio", ".py .pyi"),
			Install:        "npm install -g pyright",
			projectFiles: []string{
				"pyproject.toml", "pyrightconfig.json", "setup.py", "setup.cfg", "requirements.txt",
			},
		},
	}
}

// languageID returns LSP's name for a file's language. For many languages that is the extension itself.
func languageID(path string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	switch extension {
	case "ts", "mts", "cts":
		return "typescript"
	case "tsx":
		return "typescriptreact"
	case "js", "mjs", "cjs":
		return "javascript"
	case "jsx":
		return "javascriptreact"
	case "py", "pyi":
		return "python"
	case "rs":
		return "rust"
	case "h":
		return "c"
	case "cc", "cxx", "hpp":
		return "cpp"
	case "cs":
		return "csharp"
	case "rb":
		return "ruby"
	case "kt":
		return "kotlin"
	case "sh":
		return "shellscript"
	}
	return extension
}
