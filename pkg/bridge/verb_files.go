package bridge

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// ReadText returns the text of the file whose path the person has typed, or of standard input for "-".
func ReadText(typed string) (string, error) {
	const maxSize = 1 << 30
	in := os.Stdin
	if typed != "-" {
		path, err := policy.TypedPath(typed)
		if err != nil {
			return "", err
		}
		in, err = os.Open(path)
		if err != nil {
			return "", err
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, maxSize+1))
	if err != nil || len(data) > maxSize {
		return "", errors.Join(err, fmt.Errorf("%s cannot be read, or is over 1 GB", typed))
	}
	content, _, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s %w", typed, err)
	}
	return content, nil
}

// WriteText writes data to the file that a verb's first argument names, or to standard output for none or "-".
func WriteText(args []string, data []byte) error {
	if len(args) == 0 || args[0] == "-" {
		_, err := os.Stdout.Write(data)
		return err
	}
	path, err := policy.TypedPath(args[0])
	if err != nil {
		return err
	}
	return statefile.Replace(path, data)
}
