package textfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// JSONLines reads a record a line, and names the line of the first that is wrong. Blank lines are skipped, and a record may span several.
func JSONLines[T any](content string, take func(T) error) error {
	in := json.NewDecoder(strings.NewReader(content))
	in.DisallowUnknownFields()
	for {
		var record T
		start := in.InputOffset()
		err := in.Decode(&record)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(record)
		}
		if err != nil {
			rest := strings.TrimSpace(content[start:])
			return fmt.Errorf(
				"line %d: %w",
				1+strings.Count(strings.TrimRight(content, " \t\r\n"), "\n")-strings.Count(rest, "\n"),
				err,
			)
		}
	}
}
