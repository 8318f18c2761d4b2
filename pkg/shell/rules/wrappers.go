package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// wrappers returns the programs that run the command in their arguments. Each has a pattern for the options after which
// it is certain where that command starts. It matches arguments that each end in a NUL, written here as a space.
var wrappers = sync.OnceValue(func() map[string]*regexp.Regexp {
	table := map[string]*regexp.Regexp{}
	for names, options := range map[string]string{
		"env":     `(\w+=[^ ]* )*`,
		"nice":    `(-n -?\d+ )?`,
		"timeout": `((-s|-k) \w+ )*[\d.]+[smhd]? `,
		"xargs":   `(-[0rt]+ |-[nPL] ?\d+ |-I ?\{\} )*`,
		"stdbuf":  `(-[ioe]\w+ )*`,
		"nohup setsid time sudo doas busybox ionice chrt taskset flock watch strace chroot caffeinate": ``,
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = regexp.MustCompile("^" + strings.ReplaceAll(options, " ", `\x00`))
		}
	}
	return table
})

// withOperand are the wrappers that take a word such as a file before their command.
var withOperand = strings.Fields("chroot chrt flock taskset")

// checkWrapped judges the commands that a program would run, if it is one that takes them from its arguments.
func (l *Lists) checkWrapped(c Call, dir string, depth int) error {
	name := programName(c.Words[0])
	switch {
	case l.isShell(c.Words[0], dir):
		return l.checkShell(c, dir, depth)
	case slices.Contains(windowsShells, name):
		return l.checkWindowsShell(c, dir)
	case (name == "sudo" || name == "doas") && startsShell(c.Words[1:]):
		return c.refused(errInputScript)
	case name == "find":
		return l.checkFind(c, dir, depth)
	case wrappers()[name] != nil:
		return l.checkWrapper(c, dir, depth)
	}
	return nil
}

// checkWrapper judges the command that one of the wrappers would run, and the variables that it would set.
func (l *Lists) checkWrapper(c Call, dir string, depth int) error {
	name, args := programName(c.Words[0]), c.Words[1:]
	options := wrappers()[name].FindString(strings.Join(args, "\x00") + "\x00")
	optionCount := strings.Count(options, "\x00")
	var errs []error
	for _, word := range args[:optionCount] {
		if variable, _, assigns := strings.Cut(word, "="); assigns {
			errs = append(errs, l.CheckVariable(variable))
		}
	}
	for _, word := range args {
		if path, assigns := strings.CutPrefix(word, StartupVariable+"="); assigns {
			errs = append(errs, l.CheckStartupFile(path, dir))
		}
	}

	inner := Call{Words: args[optionCount:], Open: c.Open || name == "xargs"}
	switch {
	case len(inner.Words) == 0 && !c.Open: // The wrapper has no command.
	case len(inner.Words) > 0 && !isOption(inner.Words[0]) && l.OnlyAllowed:
		errs = append(errs, l.check(inner, dir, depth))
	case l.OnlyAllowed, len(inner.Words) == 0:
		errs = append(errs, c.refused(ErrUnknown))
	case !slices.Contains(withOperand, name) && l.targetName(inner.Words[0], dir) != "":
		errs = append(errs, l.check(inner, dir, depth), l.checkAnywhere(inner, dir, true))
	default: // It is not known where the command starts.
		errs = append(errs, l.checkAnywhere(inner, dir, false))
	}
	return worst(errs...)
}

// isShell reports whether a program is a Unix shell, by its name or by what it links to.
func (l *Lists) isShell(program, dir string) bool {
	return slices.Contains(shells, programName(program)) || slices.Contains(shells, l.targetName(program, dir))
}

// startsShell reports whether sudo's arguments ask for a shell and give it no command.
func startsShell(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"-s", "-i", "--shell", "--login", "su"}, args[len(args)-1]) &&
		(isOption(args[0]) || args[0] == "su")
}

// checkAnywhere looks for a blocked command at each word, where it is not known which of them starts one. If the first
// word is a program, a later name of a shell that has no line is taken for an argument, as in `xargs grep bash`.
func (l *Lists) checkAnywhere(c Call, dir string, startsWithProgram bool) error {
	const maxWords = 32
	var errs []error
	for i, word := range c.Words[:min(len(c.Words), maxWords)] {
		split := strings.Fields(strings.TrimPrefix(word, "-S")) // env -S splits its value into words.
		rest := Call{Words: slices.Concat(split, c.Words[i+1:]), Open: c.Open}
		if len(rest.Words) == 0 {
			continue
		}
		errs = append(errs, l.CheckBlocked(rest, dir))
		if !slices.Contains(shells, programName(rest.Words[0])) {
			continue
		}
		call, _ := parseShell(rest.Words[1:])
		if !startsWithProgram || call.hasLine {
			errs = append(errs, l.checkShell(rest, dir, 1))
		}
	}
	return worst(errs...)
}

// checkFind judges the commands that find would run for -exec and its like.
func (l *Lists) checkFind(c Call, dir string, depth int) error {
	var errs []error
	if c.Open {
		errs = append(errs, c.refused(ErrUnknown))
	}
	for i, word := range c.Words {
		if !isExecAction(word) {
			continue
		}
		call := execCall(c.Words[i+1:])
		// Each action inside the command is checked both here and with the command, which doubles the work.
		const maxNested = 3
		nested := slices.DeleteFunc(slices.Clone(call.Words), func(word string) bool { return !isExecAction(word) })
		if len(nested) > maxNested {
			return worst(append(errs, c.refused(ErrUnknown))...)
		}
		errs = append(errs, l.check(call, dir, depth))
	}
	return worst(errs...)
}

// isExecAction reports whether a word makes find run a command.
func isExecAction(word string) bool {
	return slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, word)
}

// execCall returns the command in the words after find's -exec. A {} stands for a path, and so for an unknown word.
func execCall(words []string) Call {
	end := slices.IndexFunc(words, func(word string) bool { return word == ";" || word == "{}" })
	if end < 0 {
		return Call{Words: words}
	}
	return Call{Words: words[:end], Open: words[end] == "{}"}
}
