// Package lsp runs language servers inside the fence, and asks them about code.
//
// Pool.Use gives a Session that has been told of every change on disk. What a server
// answers is not trusted: a path in it has not passed the policy.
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
	options      object
	// findsFiles says that it looks for uses in files that have not been opened.
	findsFiles bool
}

// Name is its program's.
func (s *Server) Name() string { return filepath.Base(s.Command[0]) }

// Handles goes by a file's name.
func (s *Server) Handles(path string) bool {
	return slices.Contains(s.Extensions, strings.ToLower(filepath.Ext(path)))
}

// Servers gives the person's own, and then the built-in ones.
func Servers(p *policy.Policy) (all []*Server) {
	for _, configured := range serversSetting.In(p.Settings) {
		all = append(
			all,
			&Server{
				LanguageServer: configured,
				projectFiles:   []string{"Cargo.toml", "pom.xml", "build.gradle", "compile_commands.json", "Gemfile"},
			},
		)
	}
	return append(all, builtIn()...)
}

func builtIn() []*Server {
	command := func(line, extensions string) LanguageServer {
		return LanguageServer{Command: strings.Fields(line), Extensions: strings.Fields(extensions)}
	}
	return []*Server{
		{
			LanguageServer: command("gopls", ".go"),
			Install:        "go install golang.org/x/tools/gopls@latest",
			projectFiles: strings.Fields(
				"go.mod go.work go.sum",
			),
			options:    object{"pullDiagnostics": true},
			findsFiles: true,
		},
		{
			LanguageServer: command("typescript-language-server --stdio", ".ts .tsx .mts .cts .js .jsx .mjs .cjs"),
			Install:        "npm install -g typescript-language-server typescript@5",
			projectFiles: strings.Fields(
				"tsconfig.json jsconfig.json package.json package-lock.json pnpm-lock.yaml yarn.lock",
			),
			// Its syntax server answers from one file alone while the project loads.
			options: object{"tsserver": object{"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": true},
		},
		{
			LanguageServer: command("pyright-langserver --stdio", ".py .pyi"), Install: "npm install -g pyright",
			projectFiles: strings.Fields("pyproject.toml pyrightconfig.json setup.py setup.cfg requirements.txt"),
		},
	}
}

func languageID(path string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	for id, extensions := range map[string]string{
		"typescript": "ts mts cts", "typescriptreact": "tsx", "javascript": "js mjs cjs", "javascriptreact": "jsx", "python": "py pyi",
		"rust": "rs", "c": "h", "cpp": "cc cxx hpp", "csharp": "cs", "ruby": "rb", "kotlin": "kt", "shellscript": "sh",
	} {
		if slices.Contains(strings.Fields(extensions), extension) {
			return id
		}
	}
	return extension
}
