package textfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// JSONLines decodes a JSON record from each line and passes it to onRecord. It stops at the first record that is
// invalid, has an unknown field or is refused by onRecord, and names its line. Blank lines are skipped, and a record
// may span several lines.
func JSONLines[T any](content string, onRecord func(T) error) error {
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.DisallowUnknownFields()
	for {
		var record T
		start := decoder.InputOffset()
		err := decoder.Decode(&record)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = onRecord(record)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lineOfRecord(content, start), err)
		}
	}
}

// lineOfRecord returns the number, counted from 1, of the first line at or after an offset that is not blank.
func lineOfRecord(content string, offset int64) int {
	lastLine := 1 + strings.Count(strings.TrimRight(content, " \t\r\n"), "\n")
	linesAfter := strings.Count(strings.TrimSpace(content[offset:]), "\n")
	return lastLine - linesAfter
}
