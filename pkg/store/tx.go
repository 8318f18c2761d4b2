package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Tx is a transaction. After its first failure every statement does nothing and returns
// zero values, and that failure is what Read or Write returns. So callers check no errors.
// The end of its context is such a failure, and is noticed at each statement and each row.
type Tx struct {
	conn    Conn
	session *Session
	ctx     context.Context //nolint:containedctx // A Tx lasts for one call, as an sql.Tx does.
	err     error
	// indexed is set once a document has been indexed, so that the commit looks at the pending ones.
	indexed bool
	// addedDocuments and addedTerms are yet to be added to the index's totals.
	addedDocuments, addedTerms int
}

// Signed returns a client's name as history has it: in a store that others use too, with the person and the machine.
func (tx *Tx) Signed(client string) string {
	if tx.session.Author == "" {
		return client
	}
	return client + " (" + tx.session.Author + ")"
}

// Failed reports whether a statement has failed. It is for loops that would not end on zero values.
func (tx *Tx) Failed() bool { return tx.err != nil }

// mayGoOn reports whether the transaction can run another statement.
func (tx *Tx) mayGoOn() bool {
	tx.fail(tx.ctx.Err())
	return tx.err == nil
}

// Exec runs a statement. A server gets it together with the next one whose result is needed.
func (tx *Tx) Exec(query string, args ...any) {
	if tx.mayGoOn() {
		tx.err = tx.conn.Exec(query, args)
	}
}

// Change runs a statement and returns the number of rows that it changed.
func (tx *Tx) Change(query string, args ...any) (changed int64) {
	if tx.mayGoOn() {
		changed, tx.err = tx.conn.Change(query, args)
	}
	return changed
}

// Insert runs an INSERT statement and returns the new row's id.
func (tx *Tx) Insert(query string, args ...any) (id int64) {
	if tx.mayGoOn() {
		id, tx.err = tx.conn.Insert(query, args)
	}
	return id
}

// A Row copies the columns of one row of a result into variables, as sql.Rows.Scan does.
type Row func(into ...any)

// Rows returns an iterator over a query's result. The loop's body must not run the same query.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		if !tx.mayGoOn() {
			return
		}
		rows, err := tx.conn.Query(query, args)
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

// A List is one argument of a statement, which reads it with json_each.
type List[T int64 | string] []T

// ListOf returns values as a List.
func ListOf[T int64 | string](values []T) List[T] { return values }

// Value returns the list as SQLite takes it.
func (l List[T]) Value() (driver.Value, error) {
	list, err := json.Marshal([]T(l), jsontext.AllowInvalidUTF8(true))
	return string(list), err
}

// InAnyCase returns the SQL test that a column has the next argument, whatever the case of its ASCII letters.
func InAnyCase(column string) string { return column + " COLLATE NOCASE = ? COLLATE NOCASE" }
