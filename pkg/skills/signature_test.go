package skills

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// signedSkill signs a new skill, whose integrity_hash is out of date, with a new key that is not yet trusted.
func signedSkill(t *testing.T) (keys Keys, public string, files Files) {
	t.Helper()
	keys = KeysIn(t.TempDir())
	key, err := keys.SigningKey("", nil)
	testkit.Check(t, err)
	folder := filepath.Join(t.TempDir(), "a")
	files = Files{manifestFile: []byte(`{"name": "a", "integrity_hash": "00"}`), "skill.ts": []byte(testCode)}
	testkit.Check(t, files.create(folder))
	public, err = Sign(folder, key)
	testkit.Check(t, err)
	files, err = readFolder(folder)
	testkit.Check(t, err)
	return keys, public, files
}

func TestASignatureCountsWhileItsKeyIsTrusted(t *testing.T) {
	keys, public, files := signedSkill(t)
	testkit.Contains(t, string(files[manifestFile]), hashOf([]byte(testCode)))
	testkit.Fails(t, keys.verify(files), "has not trusted")

	_, err := keys.Trust("untrusted comment: a key\n"+public+"\n", false)
	testkit.Check(t, err)
	testkit.Check(t, keys.verify(files))

	_, err = keys.Trust(public, true)
	testkit.Check(t, err)
	testkit.Fails(t, keys.verify(files), "has not trusted")

	_, err = keys.Trust("", false)
	testkit.Fails(t, err, "not a minisign public key")
}

func TestAnyChangeEndsASignature(t *testing.T) {
	keys, public, signed := signedSkill(t)
	_, err := keys.Trust(public, false)
	testkit.Check(t, err)
	for name, c := range map[string]struct {
		change func(Files)
		want   string
	}{
		"an edit":        {func(f Files) { f["skill.ts"] = nil }, "have changed"},
		"a new file":     {func(f Files) { f["more.ts"] = nil }, "have changed"},
		"a removed file": {func(f Files) { delete(f, "skill.ts") }, "have changed"},
		"no signature":   {func(f Files) { delete(f, signatureFile) }, "not signed"},
		"new sums": {func(f Files) {
			f["skill.ts"] = nil
			f[sumsFile] = []byte(f.sums(sumsFile, signatureFile))
		}, "have changed"},
	} {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(signed)
			c.change(files)
			testkit.Fails(t, keys.verify(files), c.want)
		})
	}
}
