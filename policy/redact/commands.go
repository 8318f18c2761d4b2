package redact

import (
	"slices"
	"strings"
)

// maxNesting is how deep quoted command lines are followed, as in ssh host "bash -c '...'".
const maxNesting = 3

// maxDocument is how much of a here-document is masked. It is more than any secret, and keeps the work linear.
const maxDocument = 16 << 10

// mayHoldSecretArgument reports whether text has an option, a pipe, a here-document or "set". Other text need not be
// split into words.
func mayHoldSecretArgument(lower string) bool {
	for before, rest, found := strings.Cut(lower, "-"); found; before, rest, found = strings.Cut(rest, "-") {
		if before == "" || strings.IndexByte(spaces+`"'[`, before[len(before)-1]) >= 0 {
			return true
		}
	}
	return containsAny(lower, []string{"|", "<<", "set "})
}

// An edit replaces a part of a text.
type edit struct {
	start, end int
	with       string
}

// maskCommands takes text for a shell script, and masks the secrets in its commands' arguments and input.
func maskCommands(text string, depth int) string {
	var edits []edit
	// feedsSecret says that the command's output is piped, at last, to one that reads a secret.
	feedsSecret := false
	for _, c := range slices.Backward(splitCommands(text)) {
		feedsSecret = feedsSecret && c.isPiped
		args := c.args()
		secrets := secretsIn(args)
		if feedsSecret {
			secrets = append(printedBy(args), secrets...)
		}
		for _, secret := range secrets {
			w := c.words[secret.index]
			edits = append(edits, edit{start: w.start, end: w.end, with: w.masked(text, secret.offset)})
		}
		feedsSecret = feedsSecret || readsSecret(args)
		if feedsSecret {
			edits = append(edits, inputOf(c, text)...)
		}
		if depth < maxNesting {
			edits = append(edits, nestedEdits(c, text, depth)...)
		}
	}
	return apply(text, edits)
}

// printedBy returns the places of what echo or printf prints.
func printedBy(args []string) (printed []place) {
	start := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains([]string{"echo", "printf", "yes"}, baseName(arg))
	})
	for i := start + 1; start >= 0 && i < len(args); i++ {
		if !slices.Contains([]string{"-n", "-e", "%s", `%s\n`}, args[i]) {
			printed = append(printed, place{index: i})
		}
	}
	return printed
}

// inputOf returns the edits that mask a command's here-string or here-document.
func inputOf(c command, text string) (edits []edit) {
	if w := c.hereString; w != nil {
		edits = append(edits, edit{start: w.start, end: w.end, with: Mask})
	}
	if c.hereDocument == nil {
		return edits
	}
	lineEnd := strings.IndexByte(text[c.hereDocument.end:], '\n')
	if lineEnd < 0 {
		return edits
	}
	start := c.hereDocument.end + lineEnd + 1
	end := start
	for line := range strings.Lines(prefix(text[start:], maxDocument)) {
		if strings.TrimSpace(line) == c.hereDocument.value {
			break
		}
		end += len(line)
	}
	if end > start {
		edits = append(edits, edit{start: start, end: end, with: Mask + "\n"})
	}
	return edits
}

// nestedEdits returns the edits within a command's quoted words, each of which may be a command line itself.
func nestedEdits(c command, text string, depth int) (edits []edit) {
	for _, w := range c.words {
		if !strings.ContainsAny(w.value, spaces) {
			continue
		}
		for _, quoted := range w.quotations {
			inner := text[quoted.start:quoted.end]
			if masked := maskCommands(inner, depth+1); masked != inner {
				edits = append(edits, edit{start: quoted.start, end: quoted.end, with: masked})
			}
		}
	}
	return edits
}

// apply makes the edits. One that starts inside an earlier one only extends what that hides.
func apply(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var edited strings.Builder
	copied := 0
	for _, e := range edits {
		if e.start >= copied {
			edited.WriteString(text[copied:e.start])
			edited.WriteString(e.with)
		}
		copied = max(copied, e.end)
	}
	return edited.String() + text[copied:]
}
