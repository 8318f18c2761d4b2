package lists

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// wrappers run the command in their arguments. Each has the options after which it is certain
// where that command starts; here a space stands for the end of a word.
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

var (
	shells        = []string{"sh", "bash", "dash", "zsh", "ksh", "ash"}
	windowsShells = []string{"cmd", "powershell", "pwsh"}
)

func (l *Lists) checkWrapped(c Call, dir string, depth int) error {
	name, args := programName(c.Words[0]), c.Words[1:]
	switch options := wrappers()[name]; {
	case slices.Contains(shells, name):
		return l.checkShell(c, dir, depth)
	case slices.Contains(windowsShells, name):
		return l.checkAnywhere(Call{Words: strings.Fields(strings.Join(args, " "))}, dir)
	case name == "find":
		return l.checkFind(c, dir, depth)
	case options != nil:
		skipped := strings.Count(options.FindString(strings.Join(args, "\x00")+"\x00"), "\x00")
		inner := Call{args[skipped:], c.Open || name == "xargs"}
		var errs []error
		for _, word := range args[:skipped] {
			if variable, _, assigns := strings.Cut(word, "="); assigns {
				errs = append(errs, l.CheckVariable(variable))
			}
		}
		switch {
		case len(inner.Words) == 0 && !c.Open:
		case len(inner.Words) > 0 && !isOption(inner.Words[0]) && l.OnlyAllowed:
			errs = append(errs, l.check(inner, dir, depth))
		case l.OnlyAllowed, len(inner.Words) == 0:
			errs = append(errs, c.refused(ErrUnknown))
		default:
			errs = append(errs, l.checkAnywhere(inner, dir))
		}
		return worst(errs...)
	}
	return nil
}

// checkAnywhere looks for a blocked command at each word, where it is not known which of them starts one.
func (l *Lists) checkAnywhere(c Call, dir string) error {
	const mostWords = 32
	var errs []error
	for i, word := range c.Words[:min(len(c.Words), mostWords)] {
		rest := Call{slices.Concat(strings.Fields(strings.TrimPrefix(word, "-S")), c.Words[i+1:]), c.Open}
		if len(rest.Words) == 0 {
			continue
		}
		if errs = append(errs, l.CheckBlocked(rest, dir)); slices.Contains(shells, programName(word)) {
			errs = append(errs, l.checkShell(rest, dir, 1))
		}
	}
	return worst(errs...)
}

// checkShell judges the line of `sh -c`. A real shell will run it, so all of it must be known now.
func (l *Lists) checkShell(c Call, dir string, depth int) error {
	at := slices.IndexFunc(c.Words, func(word string) bool { return isOption(word) && word[1] != '-' && strings.Contains(word, "c") })
	switch {
	case at < 0 && (!c.Open || (len(c.Words) > 1 && !isOption(c.Words[1]))):
		return nil // a script, which is as much a program as any other
	case at < 0, at+1 == len(c.Words), strings.IndexAny(c.Words[at+1], "-+") == 0, strings.Contains(c.Words[at], "o"):
		return c.refused(ErrUnknown)
	}
	return l.preview(c.Words[at+1], dir, depth).Err
}

func (l *Lists) checkFind(c Call, dir string, depth int) error {
	var errs []error
	if c.Open {
		errs = append(errs, c.refused(ErrUnknown))
	}
	for i, word := range c.Words {
		if slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, word) {
			inner := Call{Words: c.Words[i+1:]}
			if end := slices.IndexFunc(inner.Words, func(word string) bool { return word == ";" || word == "{}" }); end >= 0 {
				inner = Call{inner.Words[:end], inner.Words[end] == "{}"}
			}
			errs = append(errs, l.check(inner, dir, depth))
		}
	}
	return worst(errs...)
}
