package compliance

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// formatVersion is the version of every file in .compliance.
const formatVersion = 1

// sum returns the SHA-256 of data in hex.
func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// encode returns a value as indented JSON. The same value always gives the same bytes, which matters because they are
// hashed. It panics on a value that JSON cannot hold.
func encode(value any) []byte {
	options := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	data, err := json.Marshal(value, options)
	if err != nil {
		panic(err)
	}
	return append(data, '\n')
}

// decode reads a file that encode wrote. It refuses one of a later format.
func decode(data []byte, into any) error {
	if versionOf(data) > formatVersion {
		return errors.New("it was written by a later release of Drawbridge")
	}
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}

// versionOf returns the "v" member of a stored file, or 0. That member comes first, so only the start is parsed.
func versionOf(data []byte) int {
	var head struct {
		Version int `json:"v"`
	}
	firstMember, _, _ := strings.Cut(string(firstN(data, 32)), ",")
	if json.Unmarshal([]byte(firstMember+"}"), &head) != nil {
		return 0
	}
	return head.Version
}
