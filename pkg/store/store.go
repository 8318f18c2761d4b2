// Package store keeps a bridge's data for several processes at once.
//
// Start at Store, whose Read and Write methods run transactions (tx.go). Open returns one in SQLite, and package
// postgres has the other kind. Queries are written once, in the SQL that postgres/dialect.go describes.
//
// The full-text index is also here, because it changes in the same transactions as the rows that it describes:
// index.go writes it, postings.go has its stored format, and search.go ranks. Package fulltext knows no database, and
// turns text into the terms that the index holds. A document's meaning is a vector (vectors.go), which an Embedder adds
// after the document has been saved.
package store

import (
	"context"
	"sync/atomic"
)

// A Store runs transactions. It is safe for concurrent use, and reaches no file or server until its first.
type Store interface {
	// Read runs do on a snapshot. It does not wait for writers.
	Read(ctx context.Context, do func(*Tx) error) error
	// Write runs do while no other process writes, and keeps all that it did or nothing.
	Write(ctx context.Context, do func(*Tx) error) error
	// Upkeep is Write for work that nobody has asked for, and that does no harm if it is done twice.
	Upkeep(ctx context.Context, do func(*Tx) error) error
	// Scrub rewrites the store, so that nothing which was deleted stays in its files.
	Scrub(ctx context.Context) error
	// MayExist reports whether there can be anything in the store, without creating it.
	MayExist() bool
	// Close puts every commit on disk.
	Close()
}

// A Conn runs the statements of one transaction, in order.
type Conn interface {
	// Exec may put a statement off, and a later call then reports its failure.
	Exec(query string, args []any) error
	// Change returns how many rows a statement has changed, and Insert the id of the row that it has added.
	Change(query string, args []any) (int64, error)
	Insert(query string, args []any) (int64, error)
	Query(query string, args []any) (Cursor, error)
}

// A Cursor is the result of a query, as *sql.Rows is.
type Cursor interface {
	Next() bool
	Scan(into ...any) error
	Err() error
	Close() error
}

// A Session is what a Store keeps from one transaction to the next.
type Session struct {
	// Author names the person and their machine, in a store that others use too.
	Author string
	// sketch is nil until a search by meaning needs it.
	sketch atomic.Pointer[sketch]
}

// Run calls do in a transaction that has begun on conn. If it returns nil, the caller commits. It must not be called
// concurrently.
func (s *Session) Run(ctx context.Context, conn Conn, do func(*Tx) error) error {
	tx := &Tx{conn: conn, session: s, ctx: ctx}
	err := do(tx)
	if err == nil {
		tx.finishIndexing()
		tx.fail(ctx.Err())
	}
	if tx.err != nil {
		return tx.err
	}
	return err
}

// Reset forgets what the session has read, since the store may now be another.
func (s *Session) Reset() { s.sketch.Store(nil) }
