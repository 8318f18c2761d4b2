package outline

import (
	"context"
	"sync/atomic"
)

// An interrupt ends a scan from any depth of its recursion, with a panic that never leaves this package. Some
// malformed source takes time that grows with the square of its size, and each of the scanner's loops could be the one.
type interrupt struct{ isDue atomic.Bool }

// interrupted is the value of the panic that ends a scan.
type interrupted struct{}

// check panics if the scan's context has ended. Every loop that may take long must call it.
func (i *interrupt) check() {
	if i.isDue.Load() {
		panic(interrupted{})
	}
}

// interruptibly runs scan until it returns, or calls check after ctx has ended.
func interruptibly(ctx context.Context, scan func(*interrupt)) {
	i := &interrupt{}
	stop := context.AfterFunc(ctx, func() { i.isDue.Store(true) })
	defer stop()
	defer func() {
		if cause := recover(); cause != nil && cause != (interrupted{}) {
			panic(cause)
		}
	}()
	scan(i)
}
