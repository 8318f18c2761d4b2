package redact

import (
	"encoding/json"
	"slices"
)

// Value returns a copy of decoded JSON in which the secrets are masked: those in members by their names, and those in
// lists by their place. Every other string, and every name, goes through maskText, which is String or builds on it.
// Values of other types stay as they are.
func Value(value any, maskText func(string) string) any {
	switch value := value.(type) {
	case string:
		return maskText(value)
	case []any:
		return maskList("", value, maskText)
	case map[string]any:
		masked := make(map[string]any, len(value))
		command, _ := value["command"].(string)
		for name, member := range value {
			masked[maskText(name)] = maskMember(command, name, member, maskText)
		}
		return masked
	}
	return value
}

// maskMember masks one member of an object. The command is the object's "command", if it has one, which tells what its
// "args" and "stdin" hold.
func maskMember(command, name string, value any, maskText func(string) string) any {
	switch value := value.(type) {
	case string:
		if IsSecret(name, value) || name == "stdin" && slices.ContainsFunc(splitCommands(command), takesSecret) {
			return Mask
		}
	case float64, int64, json.Number:
		if namingOf(name) == certain {
			return Mask
		}
	case []any:
		if name == "args" {
			return maskList(command, value, maskText)
		}
		masked := maskList("", value, maskText)
		for i, item := range value {
			if text, isText := item.(string); isText && IsSecret(name, text) {
				masked[i] = Mask
			}
		}
		return masked
	}
	return Value(value, maskText)
}

// takesSecret reports whether a command reads a secret from its standard input.
func takesSecret(c command) bool { return readsSecret(c.args()) }

// maskList masks a list, which it reads both as a program's arguments and as a name with its value.
func maskList(program string, items []any, maskText func(string) string) []any {
	var args []string
	if slices.ContainsFunc(items, isString) {
		args = maskStrings(program, items)
	}
	masked := make([]any, len(items))
	for i, item := range items {
		if isString(item) {
			item = args[i]
		}
		masked[i] = Value(item, maskText)
	}
	return masked
}

func isString(item any) bool {
	_, is := item.(string)
	return is
}

// maskStrings returns a string for each item, which is empty for an item of another type.
func maskStrings(program string, items []any) []string {
	args := []string{program}
	for _, item := range items {
		text, _ := item.(string)
		args = append(args, text)
	}
	args = maskByPlace(args)[1:]
	if len(args) == 2 && mayBeKey(args[0]) && IsSecret(args[0], args[1]) {
		args[1] = Mask
	}
	return args
}

// mayBeKey tells the first of ["token", "abc"] from that of a list of folders, such as ["src/token", "src/parser"] or
// ["auth", "api"].
func mayBeKey(text string) bool {
	name, _ := nameBefore(text)
	return name == text && text != "auth" && text != "pass"
}
