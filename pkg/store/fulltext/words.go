// Package fulltext turns text into the terms by which it is indexed and searched.
//
// Terms is for documents, and Question for queries. The index itself, and its ranking, are in package store.
//
// Indexes store these terms, so a change to them needs a migration that indexes everything anew.
package fulltext

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// A longer word is cut to maxTermBytes, and is not stemmed.
const maxTermBytes = 64

// Terms returns a text's stems, in lower case and without accents. A word such as getUser or utf8 also yields its
// parts, and a script without spaces yields its characters and their pairs.
func Terms(text string) (terms []string) {
	for _, word := range splitWords(text) {
		if runes := []rune(word); isUnspaced(runes[0]) {
			terms = slices.Concat(terms, pairs(runes), strings.Split(word, ""))
			continue
		}
		terms = append(terms, stem(word))
		for _, part := range camelParts(word) {
			terms = append(terms, stem(part))
		}
	}
	return terms
}

// Question returns the terms that say what a question is about, each once. It leaves out common words such as "the",
// unless the question has no others.
func Question(text string) []string {
	var keywords, common []string
	isShouted := text == strings.ToUpper(text)
	for i, word := range splitWords(text) {
		runes := []rune(word)
		// Will, May and IT are names when they are written so.
		isName := len(runes) > 1 && !isShouted &&
			(unicode.IsUpper(runes[1]) || (i > 0 && (word == "Will" || word == "May")))
		switch {
		case isUnspaced(runes[0]) && len(runes) > 1:
			keywords = append(keywords, pairs(runes)...)
		case stopWords()[strings.ToLower(word)] && !isName:
			common = append(common, stem(word))
		default:
			keywords = append(keywords, stem(word))
		}
	}
	if keywords == nil {
		keywords = common
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(keywords, func(term string) bool {
		isRepeat := seen[term]
		seen[term] = true
		return isRepeat
	})
}

// isUnspaced reports whether a character is of a script in which words cannot be told apart by spaces.
func isUnspaced(r rune) bool {
	const thaiStart = 0x0E00 // None of these scripts comes earlier in Unicode.
	if r < thaiStart {
		return false
	}
	return r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) ||
		unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer)
}

// pairs returns each two neighbouring characters as a string.
func pairs(runes []rune) (all []string) {
	for i := 1; i < len(runes); i++ {
		all = append(all, string(runes[i-1:i+1]))
	}
	return all
}

// plainLetters replaces the letters that Unicode does not split into a plain letter and an accent.
var plainLetters = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		"ß", "ss", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D",
		"æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ı", "i", "ς", "σ",
	)
})

// withoutAccents returns text with plain letters in place of accented ones.
func withoutAccents(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	bare := strings.Map(dropAccent, norm.NFKD.String(text))
	return plainLetters().Replace(norm.NFC.String(bare))
}

// dropAccent returns -1 for a combining accent or a variation selector. Other marks are vowels, or change the letter.
func dropAccent(r rune) rune {
	if (r >= 0x300 && r <= 0x36F) || unicode.Is(unicode.Variation_Selector, r) {
		return -1
	}
	return r
}

// A class is a kind of character. A word is a run of characters of one class.
type class int

const (
	gap      class = iota // Spaces and punctuation, which belong to no word.
	spaced                // Letters and digits of scripts that put spaces between words.
	unspaced              // Characters of scripts that do not.
	picture               // Emoji and other symbols, each of which is a word.
)

func classOf(r rune) class {
	switch {
	case isUnspaced(r):
		return unspaced
	case unicode.IsLetter(r), unicode.IsNumber(r), unicode.IsMark(r):
		return spaced
	case unicode.Is(unicode.So, r):
		return picture
	}
	return gap
}

// splitWords returns the words of a text, without accents and in their own letter case.
func splitWords(text string) (words []string) {
	text = withoutAccents(text) + " "
	start := 0
	current := gap
	for i, r := range text {
		// The signs in C++ and C# belong to the word.
		endsShortName := (r == '+' || r == '#') && current == spaced && i-start <= 2
		if endsShortName && !unicode.IsDigit(rune(text[start])) && classOf(rune(text[i+1])) == gap {
			continue
		}
		next := classOf(r)
		if next == current && current != picture {
			continue
		}
		if current != gap {
			words = append(words, text[start:i])
		}
		start = i
		current = next
	}
	return words
}

// camelParts splits a word before each capital that follows a small letter, and between letters and digits. It returns
// nil for a word that has only one part, or too many.
func camelParts(word string) (all []string) {
	start := 0
	var before rune
	for i, r := range word {
		if i > 0 && ((unicode.IsUpper(r) && unicode.IsLower(before)) || unicode.IsDigit(r) != unicode.IsDigit(before)) {
			all = append(all, word[start:i])
			start = i
		}
		before = r
	}
	const maxParts = 5 // A word with more is a key or a hash.
	if all == nil || len(all) >= maxParts {
		return nil
	}
	return append(all, word[start:])
}

// stem returns a word in lower case, reduced to its English stem.
func stem(word string) string {
	word = strings.ToLower(word)
	if len(word) > maxTermBytes {
		return strings.ToValidUTF8(word[:maxTermBytes], "")
	}
	if plain, isIrregular := irregular()[word]; isIrregular {
		word = plain
	}
	if len(word) <= 3 || word[len(word)-1] < 'a' || word[len(word)-1] > 'z' {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
