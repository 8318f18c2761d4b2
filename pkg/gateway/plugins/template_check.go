package plugins

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

var (
	interpreter  = lazy.Regexp(`(?i)^(?:(?:ba|da|z|k|fi)?sh|python[\d.]*|node|perl|ruby|php|[gm]?awk)(?:\.exe)?$`)
	windowsShell = lazy.Regexp(`(?i)^(?:cmd|powershell|pwsh)(?:\.exe)?$`)
	// The word after one of these is no script: it is the option's value, or code after which more options may come.
	optionWithValue = lazy.Regexp(`^(?:[-+][a-z]*o|-[OWXIFv]|--(?:require|import|rcfile))$`)
	optionWithCode  = lazy.Regexp(`^(?:-[a-z]*[eEpr]|--eval|--print)$`)
)

// checkWords returns an error if a template's command has a placeholder that is no argument, or one whose value would
// be the program or be run as code.
func checkWords(words []string, arguments []argument) error {
	firstDataWord := codeEnd(words)
	for i, word := range words {
		for _, match := range placeholder().FindAllStringSubmatch(word, -1) {
			written, name := match[0], match[1]
			switch {
			case !hasArgument(arguments, name):
				return fmt.Errorf("its command has %s, which is not among its arguments", written)
			case i == 0:
				return errors.New("a value cannot be the program")
			case i < firstDataWord:
				const format = `%s would be run as code; pass it after the script, as in sh -c 'wc "$1"' sh %[1]s`
				return fmt.Errorf(format, written)
			}
		}
	}
	return nil
}

// codeEnd returns the index of the first word after an interpreter's options and script, or 0 if the command has no
// interpreter.
func codeEnd(words []string) int {
	for i, word := range words {
		name := filepath.Base(word)
		switch {
		case windowsShell().MatchString(name):
			return i + 1 + windowsCodeLength(words[i+1:])
		case interpreter().MatchString(name):
			return i + 1 + codeLength(name, words[i+1:])
		}
	}
	return 0
}

// windowsCodeLength returns how many arguments of a Windows shell are code: all, or those up to the script of -File.
func windowsCodeLength(args []string) int {
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "-File") }); i >= 0 {
		return i + 2
	}
	return len(args)
}

// codeLength returns how many of an interpreter's arguments are its options and its script.
func codeLength(interpreterName string, args []string) int {
	// To a shell or Python, -e and its like are plain switches.
	hasCodeOptions := !strings.Contains(interpreterName, "sh") && !strings.HasPrefix(interpreterName, "python")
	sawCode := false
	for i := 0; i < len(args); i++ {
		switch {
		case optionWithValue().MatchString(args[i]):
			i++
		case hasCodeOptions && optionWithCode().MatchString(args[i]):
			sawCode = true
			if i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				i++
			}
		case strings.HasPrefix(args[i], "-"): // Any other option stands alone.
		case sawCode:
			return i
		default: // This is the script.
			return i + 1
		}
	}
	return len(args)
}
