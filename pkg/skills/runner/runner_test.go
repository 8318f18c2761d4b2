package runner

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestBundleFindsOnlyTheSkillsFilesAndFS(t *testing.T) {
	bundleWith := func(imported string) (string, error) {
		return bundle(map[string]string{
			"skill.ts":     "export * from '" + imported + "'",
			"a.ts":         "export const fromA = 1",
			"lib/index.js": "export const fromLib = 1",
		}, "skill.ts")
	}
	for imported, want := range map[string]string{
		"./a": "fromA", "./a.js": "fromA", "./lib": "fromLib", "node:fs": "readFileSync", "fs/promises": "readFile",
	} {
		bundled, err := bundleWith(imported)
		testkit.Check(t, err)
		testkit.Contains(t, bundled, want)
	}
	for _, imported := range []string{"a", "../a", "node:net", "./missing"} {
		_, err := bundleWith(imported)
		testkit.Fails(t, err, "skill.ts:1:", "is not available")
	}
}

func TestParseURL(t *testing.T) {
	for pair, want := range map[string][]string{
		`["HTTPS://A.test:443"]`:            {`"hostname":"a.test"`, `"port":""`, `"pathname":"/"`, `"search":""`},
		`["http://u:p@a.test:81/?q#h"]`:     {`"password":"p"`, `"port":"81"`, `"search":"?q"`, `"hash":"#h"`},
		`["../c d", "http://a.test/a/b/x"]`: {`"pathname":"/a/c%20d"`},
		`["mailto:a@b.test"]`:               {`"protocol":"mailto:"`, `"pathname":"a@b.test"`},
	} {
		parts, err := parseURL(pair)
		testkit.Check(t, err)
		testkit.Contains(t, parts, want...)
	}
	for _, pair := range []string{`["/a"]`, `["http://"]`, `["a", "%"]`, `no JSON`} {
		_, err := parseURL(pair)
		testkit.Fails(t, err, "Invalid URL")
	}
}
