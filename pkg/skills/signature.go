package skills

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aead.dev/minisign"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A signed skill has the output of sha256sum for all its other files, and minisign's signature of that.
const sumsFile, signatureFile = "SHA256SUMS", "SHA256SUMS.minisig"

// Keys is the folder of the public keys that the person trusts, and of their own signing key.
type Keys string

// KeysIn returns the keys in a state folder.
func KeysIn(home string) Keys { return Keys(filepath.Join(home, "keys")) }

// path returns the file of the trusted public key with this id.
func (k Keys) path(id uint64) string { return filepath.Join(string(k), fmt.Sprintf("%016X.pub", id)) }

// Trust starts trusting a minisign public key, or with remove stops, and returns the key's id. The key is written as
// its file has it, or as the one line.
func (k Keys) Trust(written string, remove bool) (id string, err error) {
	var key minisign.PublicKey
	words := append([]string{""}, strings.Fields(written)...)
	if key.UnmarshalText([]byte(words[len(words)-1])) != nil {
		return "", errors.New("that is not a minisign public key, which starts with RW")
	}
	id = fmt.Sprintf("%016X", key.ID())
	if remove {
		return id, os.Remove(k.path(key.ID()))
	}
	encoded, _ := key.MarshalText()
	return id, statefile.Replace(k.path(key.ID()), append(encoded, '\n'))
}

var errUnsigned = errors.New("it is not signed")

// signerOf returns the trusted key that the text of a signature names, and that text as minisign.Verify takes it.
func (k Keys) signerOf(text []byte) (key minisign.PublicKey, written []byte, err error) {
	var signature minisign.Signature
	written = bytes.TrimSpace([]byte(textfile.ToLF(string(text))))
	if signature.UnmarshalText(written) != nil {
		return key, nil, errUnsigned
	}
	if key, err = minisign.PublicKeyFromFile(k.path(signature.KeyID)); err != nil {
		return key, nil, fmt.Errorf(
			"it is signed with the key %016X, which the person has not trusted",
			signature.KeyID,
		)
	}
	return key, written, nil
}

// verify returns nil only if a trusted key's signature covers every file.
func (k Keys) verify(files Files) error {
	key, written, err := k.signerOf(files[signatureFile])
	if err != nil {
		return err
	}
	lines := func(list string) []string {
		list = strings.NewReplacer("\r\n", "\n", "  ./", "  ", " *./", "  ", " *", "  ").Replace(list)
		return slices.Sorted(strings.SplitSeq(strings.TrimSpace(list), "\n"))
	}
	if !minisign.Verify(key, files[sumsFile], written) ||
		!slices.Equal(lines(string(files[sumsFile])), lines(files.sums(sumsFile, signatureFile))) {
		return errors.New("its files have changed since it was signed")
	}
	return nil
}

// ownKeyFile returns where the person's own signing key is.
func (k Keys) ownKeyFile() string { return filepath.Join(string(k), "signing.key") }

// SigningKey reads a minisign secret key. With no path it is the person's own, which is made on first use.
func (k Keys) SigningKey(path string, askPassword func() (string, error)) (key minisign.PrivateKey, err error) {
	isOwn := path == ""
	if isOwn {
		path = k.ownKeyFile()
	}
	written, err := os.ReadFile(path)
	if isOwn && errors.Is(err, fs.ErrNotExist) {
		_, key, err = minisign.GenerateKey(rand.Reader)
		if err != nil {
			return key, err
		}
		written, _ = key.MarshalText()
		return key, statefile.Replace(path, written)
	}
	if err != nil {
		return key, err
	}
	written = bytes.TrimSpace(written)
	if !minisign.IsEncrypted(written) {
		err = key.UnmarshalText(written)
		return key, err
	}
	password, err := askPassword()
	if err != nil {
		return key, err
	}
	return minisign.DecryptKey(password, written)
}

// Sign signs every file of a skill, after bringing its integrity_hash up to date. It returns the public key.
func Sign(folder string, key minisign.PrivateKey) (public string, err error) {
	files, err := readFolder(folder)
	if err != nil {
		return "", err
	}
	written := Files{}
	if m, err := parseManifest(files[manifestFile], files); m != nil && err != nil {
		stale, current := `"`+m.IntegrityHash+`"`, `"`+hashOf(files[m.entry])+`"`
		files[manifestFile] = bytes.Replace(files[manifestFile], []byte(stale), []byte(current), 1)
		written[manifestFile] = files[manifestFile]
	}
	if err := (&Skill{Name: "unnamed"}).describe(files); err != nil {
		return "", err
	}
	written[sumsFile] = []byte(files.sums(sumsFile, signatureFile))
	signer := minisign.NewReader(bytes.NewReader(written[sumsFile]))
	_, _ = io.Copy(io.Discard, signer)
	written[signatureFile] = signer.Sign(key)
	return fmt.Sprint(key.Public()), written.writeTo(folder)
}
