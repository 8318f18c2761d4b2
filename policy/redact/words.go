package redact

import "strings"

// A word is one argument in a text.
type word struct {
	start, end int
	// value is the word without its quotes.
	value string
	// quotations are the parts of the text that were between quotes.
	quotations []span
}

// A span is a range of bytes in a text.
type span struct{ start, end int }

// masked returns the word with its value masked from an offset on. A word that was quoted as a whole stays so.
func (w word) masked(text string, offset int) string {
	masked := w.value[:offset] + Mask
	if len(w.quotations) == 1 && w.quotations[0] == (span{start: w.start + 1, end: w.end - 1}) {
		quote := text[w.start : w.start+1]
		return quote + masked + quote
	}
	return masked
}

// A command is the words between two of a shell's operators.
type command struct {
	words []word
	// isPiped says that its output goes to the next command.
	isPiped bool
	// hereString is the word after <<<, and hereDocument the word after <<.
	hereString, hereDocument *word
}

// args returns the command's words without their quotes.
func (c command) args() []string {
	args := make([]string, len(c.words))
	for i, w := range c.words {
		args[i] = w.value
	}
	return args
}

// splitCommands splits text roughly as a shell does. A real parser would not do, since the text may be prose, a cut
// script, or a list such as ["mysql", "-pPW"], and since a here-document's lines may be commands too.
func splitCommands(text string) (commands []command) {
	var current command
	finish := func() {
		if len(current.words) > 0 {
			commands = append(commands, current)
		}
		current = command{}
	}
	for at := 0; at < len(text); {
		rest := text[at:]
		switch {
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
			at += strings.IndexByte(rest, '\n') + 1
		case strings.HasPrefix(rest, "<<<"):
			current.hereString = new(readWord(text, skip(text, at+len("<<<"), " \t")))
			at = current.hereString.end
		case strings.HasPrefix(rest, "<<"):
			current.hereDocument = new(readWord(text, skip(text, at+len("<<"), "- \t")))
			at = current.hereDocument.end
		case strings.HasPrefix(rest, "||"):
			finish()
			at += len("||")
		case rest[0] == '|':
			current.isPiped = true
			finish()
			at++
		case strings.HasPrefix(rest, ">&"), strings.HasPrefix(rest, "&>"):
			at += len(">&")
		case strings.IndexByte(";&\n()`", rest[0]) >= 0:
			finish()
			at++
		case rest[0] == ',': // The next item of a list may be on the next line.
			at = skip(text, at+1, spaces)
		case strings.IndexByte(" \t\r<>]", rest[0]) >= 0, rest[0] == '[' && !strings.HasPrefix(rest, Mask):
			at++
		default:
			w := readWord(text, at)
			current.words = append(current.words, w)
			at = w.end
		}
	}
	finish()
	return commands
}

// skip returns the offset of the first byte, from at on, that is not in set.
func skip(text string, at int, set string) int {
	return len(text) - len(strings.TrimLeft(text[at:], set))
}

// readWord reads the word at start, which is empty if an operator or a space is there.
// A quote that is never closed is an ordinary character.
func readWord(text string, start int) word {
	const ends = spaces + ";&|<>()`"
	w := word{start: start}
	var value strings.Builder
	at, copied := start, start
	for at < len(text) && strings.IndexByte(ends, text[at]) < 0 {
		length := -1
		if text[at] == '"' || text[at] == '\'' {
			length = closingQuote(text[at+1:], text[at:at+1])
		}
		if length < 0 {
			if text[at] == '\\' && at+1 < len(text) && text[at+1] != '\n' && text[at+1] != '\r' {
				at++
			}
			at++
			continue
		}
		quoted := span{start: at + 1, end: at + 1 + length}
		w.quotations = append(w.quotations, quoted)
		value.WriteString(text[copied:at])
		value.WriteString(text[quoted.start:quoted.end])
		at, copied = quoted.end+1, quoted.end+1
		if at < len(text) && (text[at] == ',' || text[at] == ']') { // It was an item of a list.
			break
		}
	}
	w.end = at
	w.value = text[copied:at]
	if copied > start {
		w.value = value.String() + w.value
	}
	return w
}
