package bert

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A vocabulary has the number of each token. One that goes on a word starts with "##".
type vocabulary map[string]int32

func readVocabulary(lines string) vocabulary {
	v := vocabulary{}
	for line := range strings.Lines(lines) {
		v[strings.TrimSuffix(line, "\n")] = int32(len(v))
	}
	return v
}

// tokens returns those of a text's start, between the two that mark its ends, as BERT's uncased tokenizer does.
func (v vocabulary) tokens(text string, limit int) []int32 {
	const maxBytesPerToken = 32
	tokens := []int32{v["[CLS]"]}
	for _, word := range splitWords(text[:min(len(text), limit*maxBytesPerToken)]) {
		tokens = append(tokens, v.pieces(word)...)
	}
	return append(tokens[:min(len(tokens), limit-1)], v["[SEP]"])
}

// splitWords returns a text's words in lower case and without accents. Each sign and each Han character is a word.
func splitWords(text string) []string {
	var spaced strings.Builder
	for _, r := range norm.NFD.String(strings.ToLower(text)) {
		isASCIISign := r > ' ' && r <= '~' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
		switch {
		case unicode.IsSpace(r):
			spaced.WriteByte(' ')
		case r == unicode.ReplacementChar, unicode.In(r, unicode.Mn, unicode.Cc, unicode.Cf, unicode.Co):
		case isASCIISign, unicode.In(r, unicode.Punct, unicode.Han):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteRune(r)
		}
	}
	return strings.Fields(spaced.String())
}

// pieces returns the tokens of a word, taking the longest that fits each time.
func (v vocabulary) pieces(word string) (tokens []int32) {
	const maxWordLength = 100
	unknown := []int32{v["[UNK]"]}
	if len([]rune(word)) > maxWordLength {
		return unknown
	}
	for prefix := ""; word != ""; prefix = "##" {
		end := len(word)
		for end > 0 && v[prefix+word[:end]] == 0 {
			end--
		}
		if end == 0 {
			return unknown
		}
		tokens, word = append(tokens, v[prefix+word[:end]]), word[end:]
	}
	return tokens
}
