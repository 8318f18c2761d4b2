package doctor

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var installers = map[string]string{
	"npx":     "Node.js",
	"node":    "Node.js",
	"uvx":     "uv",
	"uv":      "uv",
	"python":  "Python",
	"python3": "Python",
	"docker":  "Docker",
	"bunx":    "Bun",
}

// checkCommand reports whether there is a program to start.
func (s *server) checkCommand() bool {
	command, title := s.entry.Command, s.client.Title
	become := func(item Item, program string) {
		if _, err := exec.LookPath(program); err == nil && filepath.IsAbs(program) {
			item.Fix = "make its command " + program
			item = item.repairedBy(s.changing(func(e *clients.Entry) { e.Command = program }))
		}
		s.found(item)
	}
	program := s.launcher.Command(s.entry).Path
	if !filepath.IsAbs(program) && strings.ContainsAny(program, `/\`) && s.client != clients.Desktop {
		program = filepath.Join(s.launcher.Dir, program)
	}
	_, unusable := exec.LookPath(program)
	first, _, hasMore := strings.Cut(command, " ")
	variable, _, _ := strings.Cut(first, "=")
	switch info, missing := os.Stat(program); {
	case filepath.IsAbs(program) && unusable == nil:
		return s.checkInterpreter(program)
	case inHome(command) != "":
		become(
			fault(
				"unexpanded",
				"its command starts with a name for the home folder, which "+title+" does not expand",
				"write the full path",
			),
			inHome(command),
		)
	case hasMore && strings.Contains(first, "=") && !strings.ContainsAny(variable, `/\`):
		s.found(
			fault(
				"arguments-in-command",
				"its command starts by setting "+variable+", as only a shell can",
				"move "+variable+" into env, and each word after the program into args",
			),
		)
	case hasMore && (!strings.ContainsAny(first, `/\`) || isProgram(first)) && first != "" && first[0] != '"':
		s.found(
			fault(
				"arguments-in-command",
				"its command holds arguments, and no shell splits it",
				fmt.Sprintf("make its command %s, and each further word an item of args", first),
			),
		)
	case strings.Trim(command, ` "'`) != command:
		become(
			fault(
				"missing-command",
				"its command has quotes or spaces around it, which count as part of the name",
				"remove them",
			),
			strings.Trim(command, ` "'`),
		)
	case !strings.ContainsAny(command, `/\`):
		if mine := lasting(clients.FindOn(os.Getenv("PATH"), command)); mine != "" {
			become(
				fault(
					"not-on-path",
					fmt.Sprintf("%s is on your PATH, but not on the one that it gets from %s", command, title),
					"",
				),
				mine,
			)
		} else {
			s.found(
				fault(
					"missing-command",
					command+" is not installed, or not on PATH",
					"install "+cmp.Or(installers[command], "it")+", and give the full path as the command",
				),
			)
		}
	case !filepath.IsAbs(command):
		become(
			fault(
				"relative-path",
				fmt.Sprintf("its command %s is a relative path, and %s ignores cwd", command, title),
				"write the full path",
			),
			filepath.Join(s.written.Field("cwd").Str, command),
		)
	case missing != nil:
		fix := "correct the path, or install the server again"
		if catalog.BridgeOf(s.entry.Program()) != "" {
			fix = "run `drawbridge install` again"
		}
		s.found(fault("missing-command", "there is nothing at "+command, fix))
	case info.IsDir():
		s.found(fault("not-executable", command+" is a folder", "name the program in it"))
	default:
		s.found(
			fault(
				"not-executable",
				command+" is not executable",
				"run chmod +x on it, or make its interpreter the command",
			),
		)
	}
	return false
}

// lasting sees through the link that fnm makes for each shell. Other links, such as Nix's, outlast their targets.
func lasting(program string) string {
	if strings.Contains(program, "fnm_multishells") {
		return filepath.Join(policy.RealPath(filepath.Dir(program)), filepath.Base(program))
	}
	return program
}

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

var shebang = lazy.Regexp(`^#!\s*(\S+)(?:[ \t]+(?:-S[ \t]+)?(\S+))?[^\r\n]*(\r?)\n`)

// checkInterpreter catches the commonest fault of all: npx is found, and then does not find node.
func (s *server) checkInterpreter(program string) bool {
	file, err := os.Open(program)
	if err != nil || s.system == "windows" {
		return true
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	line := shebang().FindStringSubmatch(string(start))
	switch path := s.launcher.Path(s.entry); {
	case line == nil:
		return true
	case line[3] != "":
		s.found(
			fault(
				"interpreter",
				program+" has Windows line endings, so its first line names no interpreter",
				"save it with LF endings",
			),
		)
	case !exists(line[1]):
		s.found(
			fault(
				"interpreter",
				fmt.Sprintf("%s needs %s, which is gone", program, line[1]),
				"install the server again, or make its virtual environment anew",
			),
		)
	case filepath.Base(line[1]) != "env" || strings.ContainsAny(line[2], "=/") || strings.HasPrefix(line[2], "-") || clients.FindOn(path, line[2]) != "":
		return true
	default:
		item := fault(
			"interpreter",
			fmt.Sprintf("%s needs %s, which is not on the PATH that it gets from %s", program, line[2], s.client.Title),
			"install "+cmp.Or(installers[line[2]], line[2]),
		)
		if mine := lasting(clients.FindOn(filepath.Dir(program)+":"+os.Getenv("PATH"), line[2])); mine != "" {
			path = filepath.Dir(mine) + ":" + cmp.Or(s.written.Env["PATH"], path)
			item.Fix = fmt.Sprintf(`add "PATH": %q to its env`, path)
			item = item.repairedBy(s.changing(func(e *clients.Entry) { e.Env["PATH"] = path }))
		}
		s.found(item)
	}
	return false
}
