package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
)

// A Tx is a transaction. After its first failure every statement does nothing and gives
// zero values, and that failure is what Read or Write returns. So callers check no errors.
// The end of its context is such a failure, and is noticed at each statement and each row.
type Tx struct {
	db      *DB
	ctx     context.Context //nolint:containedctx // A Tx lasts for one call, as an sql.Tx does.
	err     error
	indexed bool
}

// Failed is for loops that would not end on zero values.
func (tx *Tx) Failed() bool { return tx.err != nil }

func (tx *Tx) statement(query string) *sql.Stmt {
	tx.fail(tx.ctx.Err())
	statement := tx.db.statements[query]
	if statement == nil && tx.err == nil {
		if statement, tx.err = tx.db.conn.PrepareContext(context.Background(), query); tx.err == nil {
			tx.db.statements[query] = statement
		}
	}
	if tx.err != nil {
		return nil
	}
	return statement
}

// Exec gives the number of rows changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64) {
	if result := tx.exec(query, args); result != nil {
		changed, _ = result.RowsAffected()
	}
	return changed
}

// Insert gives the new row's id.
func (tx *Tx) Insert(query string, args ...any) (id int64) {
	if result := tx.exec(query, args); result != nil {
		id, _ = result.LastInsertId()
	}
	return id
}

func (tx *Tx) exec(query string, args []any) (result sql.Result) {
	if statement := tx.statement(query); statement != nil {
		result, tx.err = statement.Exec(args...)
	}
	return result
}

// A Row copies its columns into variables.
type Row func(into ...any)

// Rows goes through a query's result. The loop must not run the same query.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		statement := tx.statement(query)
		if statement == nil {
			return
		}
		var rows *sql.Rows
		if rows, tx.err = statement.Query(args...); tx.err != nil {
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

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Column gives a query's only column.
func Column[T any](tx *Tx, query string, args ...any) []T {
	values := []T{}
	for row := range tx.Rows(query, args...) {
		var value sql.Null[T]
		row(&value)
		values = append(values, value.V)
	}
	return values
}

// Int gives a query's only value, or zero if it has none.
func (tx *Tx) Int(query string, args ...any) int64 {
	return firstOrZero(Column[int64](tx, query, args...))
}

// Text is Int for text.
func (tx *Tx) Text(query string, args ...any) string {
	return firstOrZero(Column[string](tx, query, args...))
}

func firstOrZero[T any](values []T) (value T) {
	if len(values) > 0 {
		return values[0]
	}
	return value
}

// List makes values into one argument, for json_each.
func List[T any](values []T) string {
	list, _ := json.Marshal(append([]T{}, values...)) // of numbers or text
	return string(list)
}
