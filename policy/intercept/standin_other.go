//go:build !linux

package intercept

import (
	"errors"
	"os"
)

// NewStandIn fails, since only Linux has calls to stand in for.
func NewStandIn() (*os.File, error) { return nil, errors.ErrUnsupported }

// Reopen fails, as NewStandIn does.
func Reopen(*os.File, int) (*os.File, error) { return nil, errors.ErrUnsupported }
