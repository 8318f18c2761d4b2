package files

import (
	"fmt"
	"io"
	"os"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxSourceSize is the largest file, in bytes, that Source reads.
const maxSourceSize = 16 << 20

// ReadSource returns the whole text of a source code file that the policy lets the caller read, with LF endings.
func ReadSource(p *policy.Policy, path string) (string, error) {
	place, err := p.Resolve(path, policy.Read)
	if err != nil {
		return "", err
	}
	return ReadCheckedSource(place.Path)
}

// ReadCheckedSource is ReadSource for a path that holds no link, and that the caller knows may be read.
func ReadCheckedSource(path string) (string, error) {
	file, info, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size > maxSourceSize {
		return "", fmt.Errorf("%q is over the limit of %d MB for source code", path, maxSourceSize>>20)
	}
	data := make([]byte, info.Size)
	if _, err := io.ReadFull(file, data); err != nil {
		return "", fmt.Errorf("%q changed while it was read: %w", path, err)
	}
	source, _, err := textfile.Decode(data)
	if err != nil {
		return "", textError(path, err)
	}
	return textfile.ToLF(source), nil
}
