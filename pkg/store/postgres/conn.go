package postgres

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// maxQueued is how many statements may wait to be sent.
const maxQueued = 1000

// A conn is a store.Conn. It sends the statements whose results are not needed along with the next whose result is,
// since most of a transaction's time is spent on round trips.
type conn struct {
	pgx *pgx.Conn
	// translated has each query in PostgreSQL's dialect.
	translated map[string]string

	// These belong to the open transaction. failure is the first error from the server or the way to it.
	ctx     context.Context //nolint:containedctx // It lasts for one transaction.
	queued  *pgx.Batch
	failure error
}

// begin runs the statements that start a transaction, and returns the number that the last one selects.
func (c *conn) begin(ctx context.Context, start string) (version int, err error) {
	c.ctx, c.queued, c.failure = ctx, &pgx.Batch{}, nil
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	results, err := c.pgx.PgConn().Exec(ctx, start).ReadAll()
	if err != nil {
		return 0, err
	}
	rows := results[len(results)-1].Rows
	if len(rows) != 1 {
		return 0, errors.New("its table `store` must have one row")
	}
	return strconv.Atoi(string(rows[0][0]))
}

func (c *conn) commit() error {
	c.queued.Queue("COMMIT")
	return c.send()
}

// rollBack ends the open transaction, if there is one. After an error the connection is of no more use.
func (c *conn) rollBack() error {
	const idle = 'I'
	if c.pgx.PgConn().TxStatus() == idle && !c.pgx.IsClosed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	_, err := c.pgx.Exec(ctx, "ROLLBACK")
	return err
}

func (c *conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	_ = c.pgx.Close(ctx) // The server rolls back what is open.
}

func (c *conn) queue(query string, args []any) *pgx.QueuedQuery {
	if c.translated[query] == "" {
		c.translated[query] = translate(query, args)
	}
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i] = encode(arg)
	}
	return c.queued.Queue(c.translated[query], encoded...)
}

// send runs the queued statements.
func (c *conn) send() error {
	batch := c.queued
	c.queued = &pgx.Batch{}
	c.failure = c.pgx.SendBatch(c.ctx, batch).Close()
	return c.failure
}

func (c *conn) Exec(query string, args []any) error {
	if c.queue(query, args); c.queued.Len() < maxQueued {
		return nil
	}
	return c.send()
}

func (c *conn) Change(query string, args []any) (changed int64, err error) {
	c.queue(query, args).Exec(func(tag pgconn.CommandTag) error {
		changed = tag.RowsAffected()
		return nil
	})
	err = c.send()
	return changed, err
}

func (c *conn) Insert(query string, args []any) (id int64, err error) {
	c.queue(query+" RETURNING id", args).QueryRow(func(row pgx.Row) error { return row.Scan(&id) })
	err = c.send()
	return id, err
}

// Query reads the whole result, since its caller may run further statements between the rows.
func (c *conn) Query(query string, args []any) (store.Cursor, error) {
	result := &cursor{types: c.pgx.TypeMap()}
	c.queue(query, args).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if result.fields == nil {
				result.fields = append(result.fields, rows.FieldDescriptions()...)
			}
			row := make([][]byte, len(result.fields))
			for i, value := range rows.RawValues() {
				if row[i] = bytes.Clone(value); result.fields[i].DataTypeOID == pgtype.TextOID {
					row[i] = decode(row[i])
				}
			}
			result.rest = append(result.rest, row)
		}
		return rows.Err()
	})
	return result, c.send()
}

// A cursor is a result that has been read whole.
type cursor struct {
	types   *pgtype.Map
	fields  []pgconn.FieldDescription
	current [][]byte
	rest    [][][]byte
}

func (c *cursor) Next() bool {
	if len(c.rest) == 0 {
		return false
	}
	c.current, c.rest = c.rest[0], c.rest[1:]
	return true
}

func (c *cursor) Scan(into ...any) error { return pgx.ScanRow(c.types, c.fields, c.current, into...) }
func (c *cursor) Err() error             { return nil }
func (c *cursor) Close() error           { return nil }
