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
	// options returns its initializationOptions for the project at root. own is a folder for it alone to write.
	options func(root, own string) object
	// setUp is a script for sh that runs before it, with own as $1. It fails if a part of the server is not installed.
	setUp string
	// reportsStatus says that it tells when it has loaded the project, and gives partial answers until then.
	reportsStatus bool
	// indexesLate says that it answers about other files before it has read those that were opened.
	indexesLate bool
	// findsFiles says that it looks for uses in files that have not been opened.
	findsFiles bool
	// RenamesPlainly says that in its language a rename only ever puts one word in another's place.
	RenamesPlainly bool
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
		server := &Server{
			projectFiles: []string{"Cargo.toml", "pom.xml", "build.gradle", "compile_commands.json", "Gemfile"},
		}
		for _, known := range builtIn() { // It may be one of these, at another path or with other arguments.
			if len(configured.Command) > 0 && filepath.Base(configured.Command[0]) == known.Name() {
				server = known
			}
		}
		server.LanguageServer = configured
		all = append(all, server)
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
			options:        func(_, _ string) object { return object{"pullDiagnostics": true} },
			findsFiles:     true,
		},
		{
			LanguageServer: command("typescript-language-server --stdio", ".ts .tsx .mts .cts .js .jsx .mjs .cjs"),
			Install:        "npm install -g typescript-language-server typescript@5",
			projectFiles: []string{
				"tsconfig.json", "jsconfig.json", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock",
			},
			options: typeScriptOptions,
		},
		{
			LanguageServer: command("pyright-langserver --stdio", ".py .pyi"),
			Install:        "npm install -g pyright",
			projectFiles: []string{
				"pyproject.toml", "pyrightconfig.json", "setup.py", "setup.cfg", "requirements.txt",
			},
			RenamesPlainly: true,
		},
		{
			LanguageServer: command("rust-analyzer", ".rs"),
			Install:        "rustup component add rust-analyzer rust-src",
			projectFiles:   []string{"Cargo.toml", "Cargo.lock"},
			options:        rustOptions,
			setUp:          rustSetUp,
			findsFiles:     true,
			reportsStatus:  true,
		},
		{
			// Its index would go in the project. It is given each file that has the word instead.
			LanguageServer: command("clangd --background-index=false", ".c .h .cc .cpp .cxx .hh .hpp"),
			Install:        "apt install clangd, or brew install llvm",
			projectFiles:   []string{"compile_commands.json", "compile_flags.txt", "CMakeLists.txt", ".clangd"},
			options:        clangOptions,
			RenamesPlainly: true,
			indexesLate:    true,
		},
	}
}

// typeScriptOptions turn off the syntax server, which answers from one file alone while the project loads.
func typeScriptOptions(_, _ string) object {
	return object{"tsserver": object{"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": true}
}

// clangOptions are for a project that has no compile_commands.json. They name the usual folders of headers, and say
// that those are C unless the project has C++, since clangd would take them for that.
func clangOptions(root, _ string) object {
	flags := []string{"-I" + root, "-I" + filepath.Join(root, "include"), "-I" + filepath.Join(root, "src")}
	if below(root, "*.[ch][cpx]*", "*/*.[ch][cpx]*", "*/*/*.[ch][cpx]*") == nil {
		flags = append(flags, "-xc")
	}
	return object{"fallbackFlags": flags}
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
	case "cc", "cxx", "hh", "hpp":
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
