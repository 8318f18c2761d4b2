// Package lazy puts off work that would otherwise slow every program's start.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles a regular expression on first use. It panics then if the pattern is wrong.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
