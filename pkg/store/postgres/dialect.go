package postgres

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// Queries are written in the SQL that both databases know, with these of SQLite's additions:
//
//   - ? and ?1 stand for arguments. No other question mark is in a query.
//   - json_each(?) is a table whose column "value" has the items of a store.List.
//   - COLLATE NOCASE after a column or an argument makes its ASCII letters count in any case. Both sides of a
//     comparison need it.
//   - INDEXED BY, CROSS JOIN and a + just before a name are hints for SQLite's planner, which has no statistics.
var (
	placeholder = lazy.Regexp(`\?\d*`)
	inList      = lazy.Regexp(`IN \(SELECT value FROM json_each\(([^)]+)\)\)`)
	listTable   = lazy.Regexp(`json_each\(([^)]+)\)`)
	anyCase     = lazy.Regexp(`([\w$:]+) COLLATE NOCASE`)
	hint        = lazy.Regexp(`INDEXED BY \w+|CROSS |\+\b|\+\B(\$)`)
)

// translate returns a query in PostgreSQL's dialect. Each argument is given the type that it has in Go.
func translate(query string, args []any) string {
	highest := 0
	query = placeholder().ReplaceAllStringFunc(query, func(mark string) string {
		number, err := strconv.Atoi(mark[1:])
		if err != nil {
			number = highest + 1
		}
		highest = max(highest, number)
		return fmt.Sprintf("$%d::%s", number, typeOf(args[number-1]))
	})
	query = inList().ReplaceAllString(query, "= ANY($1)") // For this form the planner always takes the index.
	query = listTable().ReplaceAllString(query, "unnest($1) AS value")
	query = anyCase().ReplaceAllString(query, `lower($1 COLLATE "C")`)
	return hint().ReplaceAllString(query, "$1")
}

func typeOf(arg any) string {
	switch arg.(type) {
	case string:
		return "text"
	case bool:
		return "boolean"
	case []byte:
		return "bytea"
	case store.List[string]:
		return "text[]"
	case store.List[int64]:
		return "bigint[]"
	}
	return "bigint"
}

// PostgreSQL's text cannot hold NUL, so that is stored as an escape, which starts with a noncharacter.
const escape = "\uFFFF"

// encode returns an argument as the server takes it.
func encode(arg any) any {
	switch arg := arg.(type) {
	case string:
		return encodeText(arg)
	case []byte:
		return bytes.Clone(arg) // It may be sent later.
	case store.List[int64]:
		return append([]int64{}, arg...)
	case store.List[string]:
		texts := make([]string, len(arg))
		for i, text := range arg {
			texts[i] = encodeText(text)
		}
		return texts
	}
	return arg
}

func encodeText(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), escape, escape+"1")
	return strings.ReplaceAll(text, "\x00", escape+"0")
}

// decode returns the text that encodeText was given. NULL is nil, and stays that.
func decode(stored []byte) []byte {
	if !bytes.Contains(stored, []byte(escape)) {
		return stored
	}
	return []byte(strings.NewReplacer(escape+"0", "\x00", escape+"1", escape).Replace(string(stored)))
}
