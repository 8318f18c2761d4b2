package store

import (
	"context"
	"database/sql"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Tx is a transaction. After its first failure every statement does nothing and returns
// zero values, and that failure is what Read or Write returns. So callers check no errors.
// The end of its context is such a failure, and is noticed at each statement and each row.
type Tx struct {
	db  *DB
	ctx context.Context //nolint:containedctx // A Tx lasts for one call, as an sql.Tx does.
	err error
	// indexed is set once a document has been indexed, so that the commit looks at the pending ones.
	indexed bool
}

// Failed reports whether a statement has failed. It is for loops that would not end on zero values.
func (tx *Tx) Failed() bool { return tx.err != nil }

// statement returns the prepared statement for a query, or nil if the transaction has failed.
func (tx *Tx) statement(query string) *sql.Stmt {
	tx.fail(tx.ctx.Err())
	statement := tx.db.statements[query]
	if statement == nil && tx.err == nil {
		statement, tx.err = tx.db.conn.PrepareContext(context.Background(), query)
		if tx.err == nil {
			tx.db.statements[query] = statement
		}
	}
	if tx.err != nil {
		return nil
	}
	return statement
}

// Exec runs a statement and returns the number of rows that it changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64) {
	if result := tx.exec(query, args); result != nil {
		changed, _ = result.RowsAffected()
	}
	return changed
}

// Insert runs an INSERT statement and returns the new row's id.
func (tx *Tx) Insert(query string, args ...any) (id int64) {
	if result := tx.exec(query, args); result != nil {
		id, _ = result.LastInsertId()
	}
	return id
}

// exec runs a statement and returns its result, or nil if the transaction has failed.
func (tx *Tx) exec(query string, args []any) (result sql.Result) {
	if statement := tx.statement(query); statement != nil {
		result, tx.err = statement.Exec(args...)
	}
	return result
}

// A Row copies the columns of one row of a result into variables, as sql.Rows.Scan does.
type Row func(into ...any)

// Rows returns an iterator over a query's result. The loop's body must not run the same query.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		statement := tx.statement(query)
		if statement == nil {
			return
		}
		rows, err := statement.Query(args...)
		if err != nil {
			tx.fail(err)
			return
		}
		defer rows.Close()
		row := func(into ...any) { tx.fail(rows.Scan(into...)) }
		for tx.err == nil && rows.Next() && yield(row) {
			tx.fail(tx.ctx.Err())
		}
		tx.fail(rows.Err())
	}
}

// fail records the transaction's first error. It ignores nil.
func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Column returns the values of a query's only column. NULL becomes the zero value, and the slice is never nil.
func Column[T any](tx *Tx, query string, args ...any) []T {
	values := []T{}
	for row := range tx.Rows(query, args...) {
		var value sql.Null[T]
		row(&value)
		values = append(values, value.V)
	}
	return values
}

// Int returns a query's only value, or zero if it has none.
func (tx *Tx) Int(query string, args ...any) int64 {
	return firstOrZero(Column[int64](tx, query, args...))
}

// Text returns a query's only value, or "" if it has none.
func (tx *Tx) Text(query string, args ...any) string {
	return firstOrZero(Column[string](tx, query, args...))
}

func firstOrZero[T any](values []T) (value T) {
	if len(values) > 0 {
		return values[0]
	}
	return value
}

// List returns values as a JSON array, which a statement takes as one argument and reads with json_each.
func List[T int64 | string](values []T) string {
	list, _ := json.Marshal(values, jsontext.AllowInvalidUTF8(true)) // Numbers and text cannot fail.
	return string(list)
}
