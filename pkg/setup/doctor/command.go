package doctor

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// packageOf returns the name of the software to install for a well-known command, or "".
func packageOf(command string) string {
	switch command {
	case "npx", "node":
		return "Node.js"
	case "uvx", "uv":
		return "uv"
	case "python", "python3":
		return "Python"
	case "docker":
		return "Docker"
	case "bunx":
		return "Bun"
	}
	return ""
}

// checkCommand reports whether the entry's command is a program that can be started. If not, it adds a fault.
func (s *server) checkCommand() bool {
	program := s.launcher.Command(s.entry).Path
	if !filepath.IsAbs(program) && hasSeparator(program) && s.client != clients.Desktop {
		program = filepath.Join(s.launcher.Dir, program)
	}
	if filepath.IsAbs(program) && isProgram(program) {
		return s.checkInterpreter(program)
	}
	s.add(s.commandFault())
	return false
}

// commandFault returns the likeliest reason why the entry's command names no program.
func (s *server) commandFault() Item {
	command, client := s.entry.Command, s.client.Title
	firstWord, _, hasSpace := strings.Cut(command, " ")
	variable, _, hasEquals := strings.Cut(firstWord, "=")
	// A path with a space in it is not a command with arguments.
	startsWithProgram := firstWord != "" && firstWord[0] != '"' && (!hasSeparator(firstWord) || isProgram(firstWord))
	trimmed := strings.Trim(command, ` "'`)
	switch {
	case expandHome(command) != "":
		text := "its command starts with a name for the home folder, which " + client + " does not expand"
		return s.suggestCommand(fault("unexpanded", text, "write the full path"), expandHome(command))
	case hasSpace && hasEquals && !hasSeparator(variable):
		return fault("arguments-in-command", "its command starts by setting "+variable+", as only a shell can",
			"move "+variable+" into env, and each word after the program into args")
	case hasSpace && startsWithProgram:
		return fault("arguments-in-command", "its command holds arguments, and no shell splits it",
			"make its command "+firstWord+", and each further word an item of args")
	case trimmed != command:
		text := "its command has quotes or spaces around it, which count as part of the name"
		return s.suggestCommand(fault("missing-command", text, "remove them"), trimmed)
	case !hasSeparator(command):
		return s.notOnPathFault()
	case !filepath.IsAbs(command):
		text := fmt.Sprintf("its command %s is a relative path, and %s ignores cwd", command, client)
		inCwd := filepath.Join(s.written.Field("cwd").Str, command)
		return s.suggestCommand(fault("relative-path", text, "write the full path"), inCwd)
	}
	return s.fullPathFault()
}

// notOnPathFault returns the fault for a bare command that is not on the PATH which the client gives it.
func (s *server) notOnPathFault() Item {
	command := s.entry.Command
	if found := stablePath(clients.FindOn(os.Getenv("PATH"), command)); found != "" {
		text := fmt.Sprintf("%s is on your PATH, but not on the one that it gets from %s", command, s.client.Title)
		return s.suggestCommand(fault("not-on-path", text, ""), found)
	}
	return fault("missing-command", command+" is not installed, or not on PATH",
		"install "+cmp.Or(packageOf(command), "it")+", and give the full path as the command")
}

// fullPathFault returns the fault for a command that is a full path, at which there is no program.
func (s *server) fullPathFault() Item {
	command := s.entry.Command
	info, err := os.Stat(command)
	switch {
	case err != nil && s.bridge() != "":
		return fault("missing-command", "there is nothing at "+command, "run `drawbridge install` again")
	case err != nil:
		return fault("missing-command", "there is nothing at "+command, "correct the path, or install the server again")
	case info.IsDir():
		return fault("not-executable", command+" is a folder", "name the program in it")
	}
	return fault("not-executable",
		command+" is not executable", "run chmod +x on it, or make its interpreter the command")
}

// suggestCommand returns the item with a repair that makes program the command, if that is a program's full path.
func (s *server) suggestCommand(item Item, program string) Item {
	if !filepath.IsAbs(program) || !isProgram(program) {
		return item
	}
	item.Fix = "make its command " + program
	return item.repairedBy(s.editEntry(func(e *clients.Entry) { e.Command = program }))
}

// stablePath returns a path to a program that will outlast this shell. It resolves only the link that fnm makes for
// each shell: other links, such as Nix's, outlast their targets.
func stablePath(program string) string {
	if strings.Contains(program, "fnm_multishells") {
		return filepath.Join(policy.RealPath(filepath.Dir(program)), filepath.Base(program))
	}
	return program
}

func hasSeparator(path string) bool { return strings.ContainsAny(path, `/\`) }

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// shebang matches a script's first line. Its groups are the interpreter, its first argument, and any carriage return.
var shebang = lazy.Regexp(`^#!\s*(\S+)(?:[ \t]+(?:-S[ \t]+)?(\S+))?[^\r\n]*(\r?)\n`)

// checkInterpreter reports whether a program, if it is a script, will find its interpreter. If not, it adds a fault.
// This catches the commonest fault of all: npx is found, and then does not find node.
func (s *server) checkInterpreter(program string) bool {
	if s.system == "windows" {
		return true
	}
	line := shebang().FindStringSubmatch(readStart(program))
	if line == nil {
		return true
	}
	interpreter, argument, hasCarriageReturn := line[1], line[2], line[3] != ""
	searchesPath := filepath.Base(interpreter) == "env" &&
		!strings.ContainsAny(argument, "=/") && !strings.HasPrefix(argument, "-")
	switch {
	case hasCarriageReturn:
		s.add(fault("interpreter",
			program+" has Windows line endings, so its first line names no interpreter", "save it with LF endings"))
	case !ondisk.Exists(interpreter):
		s.add(fault("interpreter", fmt.Sprintf("%s needs %s, which is gone", program, interpreter),
			"install the server again, or make its virtual environment anew"))
	case searchesPath && clients.FindOn(s.launcher.Path(s.entry), argument) == "":
		s.add(s.interpreterNotOnPathFault(program, argument))
	default:
		return true
	}
	return false
}

// readStart returns enough of a file to hold a script's first line, or "" if the file cannot be read.
func readStart(path string) string {
	const maxBytes = 512
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	return string(start)
}

// interpreterNotOnPathFault returns the fault for a script whose interpreter is not on the server's PATH. If the
// interpreter is beside the script or on the person's own PATH, the repair adds its folder to the entry's.
func (s *server) interpreterNotOnPathFault(script, interpreter string) Item {
	text := fmt.Sprintf("%s needs %s, which is not on the PATH that it gets from %s",
		script, interpreter, s.client.Title)
	found := stablePath(clients.FindOn(filepath.Dir(script)+":"+os.Getenv("PATH"), interpreter))
	if found == "" {
		return fault("interpreter", text, "install "+cmp.Or(packageOf(interpreter), interpreter))
	}
	path := filepath.Dir(found) + ":" + cmp.Or(s.written.Env["PATH"], s.launcher.Path(s.entry))
	item := fault("interpreter", text, fmt.Sprintf(`add "PATH": %q to its env`, path))
	return item.repairedBy(s.editEntry(func(e *clients.Entry) { e.Env["PATH"] = path }))
}
