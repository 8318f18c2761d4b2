package outline

import (
	"strings"
	"testing"
)

func FuzzSymbols(f *testing.F) {
	f.Add("package a\nfunc (s *S[T]) F() { `x` }\ntype S struct{}")
	f.Add("class A(B):\n    @x\n    async def f(self): '''\n'''")
	f.Add("export default class A<T> { get x() { return `${/}/.y}` } }\nconst f = (a) => <b/>")
	f.Add("impl<'a> T for S { fn f(&self) { r#\"x\"# } }\n#define M(x) \\\nint f(void) {}")
	f.Fuzz(func(t *testing.T, source string) {
		for _, extension := range strings.Fields("go py ts tsx js rs c java") {
			language := LanguageOf("a." + extension)
			for _, s := range language.Symbols(t.Context(), source) {
				if s.Start < 0 || s.Start > s.At || s.At > s.End || s.End > len(source) {
					t.Fatalf("%s: %+v is not in the source", extension, s)
				}
			}
			language.Uses(t.Context(), source, func(word string, at int, _ bool) {
				if !strings.HasPrefix(source[at:], word) {
					t.Fatalf("%s: %q is not at %d", extension, word, at)
				}
			})
		}
	})
}
