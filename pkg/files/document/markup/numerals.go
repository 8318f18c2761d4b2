package markup

import (
	"strconv"
	"strings"
)

// Numeral returns the number of a list item. The kind is the list's first numeral: "1", "a", "A", "i" or "I". Any other
// kind gives digits.
func Numeral(number int, kind string) string {
	const maxSpelled = 4000
	switch {
	case number < 1 || number >= maxSpelled:
	case kind == "a":
		return repeatedLetter(number)
	case kind == "A":
		return strings.ToUpper(repeatedLetter(number))
	case kind == "i":
		return roman(number)
	case kind == "I":
		return strings.ToUpper(roman(number))
	}
	return strconv.Itoa(number)
}

// repeatedLetter counts a to z, and then aa, bb and so on.
func repeatedLetter(number int) string {
	const letters = 26
	return strings.Repeat(string(rune('a'+(number-1)%letters)), (number-1)/letters+1)
}

func roman(number int) string {
	values := []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}
	var numeral strings.Builder
	for i, letters := range strings.Fields("m cm d cd c xc l xl x ix v iv i") {
		numeral.WriteString(strings.Repeat(letters, number/values[i]))
		number %= values[i]
	}
	return numeral.String()
}
