package outline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// Python, JavaScript, TypeScript and Go are scored on real code in package symbols.
func TestDeclarations(t *testing.T) {
	for name, test := range map[string]struct{ source, want string }{
		"a.rs": {`/* a /* nested */ fn no() {} */
#[derive(Debug)]
pub struct Pair<'a, T: Into<u8>> { pub left: &'a str, right: Vec<(T, T)> }
enum Side { Left, #[cfg(x)] Right(u8) }
const BRACE: char = '{';
impl<'a, T> fmt::Display for Pair<'a, T> where T: Copy {
    fn show(&self) -> impl Fn(u8) -> u8 { let s = r#"fn "no"() {"#; |x| x }
}
trait Shape { fn area(&self) -> f64; }
macro_rules! twice { ($e:expr) => { fn no() {} } }`,
			"Pair 3-3, Pair.left 3-3, Pair.right 3-3, Side 4-4, Side.Left 4-4, Side.Right 4-4, BRACE 5-5, " +
				"Pair 6-8, Pair.show 7-7, Shape 9-9, Shape.area 9-9, twice 10-10"},
		"A.java": {`package a; import b.C;
@Named(value = "x") public class Shop<T extends List<T>> {
    private final Map<String, int[]> a = new HashMap<A, B>(), b;
    static { run(); }
    @Override public <U> U first(U u) throws E {
        return """
          class No {""";
    }
    enum Size { S(1), L(2) { }; int n() { return 0; } }
    record Point(int x) {}
}`,
			"Shop 2-11, Shop.a 3-3, Shop.b 3-3, Shop.first 5-8, Shop.Size 9-9, Size.S 9-9, " +
				"Size.L 9-9, Size.n 9-9, Shop.Point 10-10"},
		"a.c": {`#define MAX(a, b) \
  ((a) > (b) ? (a) : (b))
typedef struct node { int key; void (*free)(void *); } node_t;
typedef int (*compare)(int, int);
static int count = 0, table[] = {1, 2};
API int open_it(const char *path) __attribute__((nonnull));
static struct node *
find(int key) {
#ifdef A
  if (a) {
#else
  if (b) {
#endif
  }
}
enum { RED, GREEN = 2 };`,
			"MAX 1-2, node 3-3, node.key 3-3, node.free 3-3, node_t 3-3, compare 4-4, count 5-5, " +
				"table 5-5, open_it 6-6, find 7-15, RED 16-16, GREEN 16-16"},
		"a.tsx": {"const re = /[{'\"]/, t = `${`}`} {`\nexport default function App(): { a: 1 } {\n" +
			"  const go = async <T,>(e: T) => {}\n  return <p a={1}>it's</p>\n}\n" +
			"class A { #x = 1\n get y() { return 1 } }",
			"re 1-1, t 1-1, App 2-5, App.go 3-3, A 6-7, A.#x 6-6, A.y 7-7"},
	} {
		var got []string
		line := func(offset int) int { return strings.Count(test.source[:offset], "\n") + 1 }
		for _, s := range LanguageOf(name).Symbols(t.Context(), test.source) {
			fullName := strings.TrimPrefix(s.Parent+"."+s.Name, ".")
			got = append(got, fmt.Sprintf("%s %d-%d", fullName, line(s.Start), line(s.End-1)))
		}
		t.Run(name, func(t *testing.T) { testkit.Equal(t, strings.Join(got, ", "), test.want) })
	}
}
