package store

import (
	"context"
	"database/sql"
)

// sqliteConn is the Conn of a DB, for whoever has its turn.
type sqliteConn struct{ db *DB }

// statement returns the prepared statement for a query.
func (c sqliteConn) statement(query string) (*sql.Stmt, error) {
	if statement := c.db.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := c.db.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.db.statements[query] = statement
	}
	return statement, err
}

// run runs a statement, and returns the number that read takes from its result.
func (c sqliteConn) run(query string, args []any, read func(sql.Result) (int64, error)) (int64, error) {
	statement, err := c.statement(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return read(result)
}

func (c sqliteConn) Exec(query string, args []any) error {
	_, err := c.Change(query, args)
	return err
}

func (c sqliteConn) Change(query string, args []any) (int64, error) {
	return c.run(query, args, sql.Result.RowsAffected)
}

func (c sqliteConn) Insert(query string, args []any) (int64, error) {
	return c.run(query, args, sql.Result.LastInsertId)
}

func (c sqliteConn) Query(query string, args []any) (Cursor, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.Query(args...) //nolint:rowserrcheck,sqlclosecheck // Tx.Rows does both.
}
