package rules

import (
	"slices"
	"strings"
)

// CheckBlocked judges a command by the blocklist alone, also under the name of what it links to.
func (l *Lists) CheckBlocked(c Call, dir string) error {
	if len(l.Blocked) == 0 {
		return nil
	}
	names := []string{programName(c.Words[0]), l.targetName(c.Words[0], dir)}
	switch bestMatch(l.Blocked, func(entry []string) match { return matchBlocked(entry, c, names) }) {
	case fullMatch:
		return c.refused(ErrBlocked)
	case mayMatch:
		return c.refused(ErrUnknown)
	}
	return nil
}

// matchBlocked compares a call, whose program goes by these names, with an entry of the blocklist.
func matchBlocked(entry []string, c Call, names []string) match {
	switch {
	case !slices.Contains(names, programName(entry[0])):
		return noMatch
	case hasWords(c.Words[1:], entry[1:]):
		return fullMatch
	case c.Open:
		return mayMatch
	}
	return noMatch
}

// hasWords reports whether the given arguments have a blocked entry's options anywhere, and its other words in order,
// with only options and their values between them. So "git push --force" stops `git -C x push origin --force`.
func hasWords(given, wanted []string) bool {
	next := 0
	for _, word := range wanted {
		if isOption(word) {
			if !hasOption(given, word) {
				return false
			}
			continue
		}
		for ; next < len(given) && given[next] != word; next++ {
			if !isOption(given[next]) && (next == 0 || !isOption(given[next-1])) {
				return false
			}
		}
		if next == len(given) {
			return false
		}
		next++
	}
	return true
}

// normalizeOption returns one spelling for the two options that most programs spell alike, and other words as they are.
func normalizeOption(option string) string {
	switch {
	case option == "--force":
		return "-f"
	case option == "--recursive":
		return "-r"
	case isOption(option) && option[1] != '-':
		return strings.ReplaceAll(option, "R", "r")
	}
	return option
}

// hasOption reports whether the given arguments have an option. It takes -rf, -fR and --recursive -f for the same.
func hasOption(given []string, option string) bool {
	option = normalizeOption(option)
	var letters string
	for _, word := range given {
		word = normalizeOption(word)
		if name, _, _ := strings.Cut(word, "="); word == option || name == option {
			return true
		}
		if isOption(word) && word[1] != '-' {
			letters += word[1:]
		}
	}
	return option[1] != '-' && strings.Trim(option[1:], letters) == ""
}
