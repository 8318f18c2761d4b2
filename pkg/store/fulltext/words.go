// Package fulltext turns text into the terms by which it is indexed and searched.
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

const longestTerm = 64

// Terms gives a text's stems, in lower case and without accents. A word such as getUser or
// utf8 also gives its parts, and a script without spaces gives its characters and their pairs.
func Terms(text string) (terms []string) {
	for _, word := range split(text) {
		if runes := []rune(word); isUnspaced(runes[0]) {
			terms = slices.Concat(terms, pairs(runes), strings.Split(word, ""))
			continue
		}
		terms = append(terms, stem(word))
		for _, part := range parts(word) {
			terms = append(terms, stem(part))
		}
	}
	return terms
}

// Question gives the terms that say what a question is about, each once.
func Question(text string) []string {
	var telling, common []string
	isShouted := text == strings.ToUpper(text)
	for i, word := range split(text) {
		runes := []rune(word)
		// Will, May and IT are names when they are written so.
		isName := len(runes) > 1 && !isShouted &&
			(unicode.IsUpper(runes[1]) || (i > 0 && (word == "Will" || word == "May")))
		switch {
		case isUnspaced(runes[0]) && len(runes) > 1:
			telling = append(telling, pairs(runes)...)
		case stopWords()[strings.ToLower(word)] && !isName:
			common = append(common, stem(word))
		default:
			telling = append(telling, stem(word))
		}
	}
	if telling == nil {
		telling = common
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(telling, func(term string) (repeated bool) {
		repeated, seen[term] = seen[term], true
		return repeated
	})
}

func isUnspaced(r rune) bool {
	return r >= 0x0E00 &&
		(r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer))
}

func pairs(runes []rune) (all []string) {
	for i := 1; i < len(runes); i++ {
		all = append(all, string(runes[i-1:i+1]))
	}
	return all
}

var plainLetters = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		"ß",
		"ss",
		"ø",
		"o",
		"Ø",
		"O",
		"ł",
		"l",
		"Ł",
		"L",
		"đ",
		"d",
		"Đ",
		"D",
		"æ",
		"ae",
		"Æ",
		"Ae",
		"œ",
		"oe",
		"Œ",
		"Oe",
		"ı",
		"i",
		"ς",
		"σ",
	)
})

func withoutAccents(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	return plainLetters().Replace(norm.NFC.String(strings.Map(func(r rune) rune {
		if (r >= 0x300 && r <= 0x36F) ||
			unicode.Is(unicode.Variation_Selector, r) { // other marks are vowels, or change the letter
			return -1
		}
		return r
	}, norm.NFKD.String(text))))
}

type class int

const (
	gap class = iota
	spaced
	unspaced
	picture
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

func split(text string) (words []string) {
	text = withoutAccents(text) + " "
	start, in := 0, gap
	for i, r := range text {
		next := classOf(r)
		if (r == '+' || r == '#') && in == spaced && i-start <= 2 && !unicode.IsDigit(rune(text[start])) &&
			classOf(rune(text[i+1])) == gap { // C++, C#
			continue
		}
		if next != in || in == picture {
			if in != gap {
				words = append(words, text[start:i])
			}
			start, in = i, next
		}
	}
	return words
}

// parts gives nothing for a word that has only one.
func parts(word string) (all []string) {
	start, before := 0, rune(0)
	for i, r := range word {
		if i > 0 && ((unicode.IsUpper(r) && unicode.IsLower(before)) || unicode.IsDigit(r) != unicode.IsDigit(before)) {
			all, start = append(all, word[start:i]), i
		}
		before = r
	}
	const most = 5 // more make it a key or a hash
	if all == nil || len(all) >= most {
		return nil
	}
	return append(all, word[start:])
}

func stem(word string) string {
	word = strings.ToLower(word)
	if len(word) > longestTerm {
		return strings.ToValidUTF8(word[:longestTerm], "")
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
