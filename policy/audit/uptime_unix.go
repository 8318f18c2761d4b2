//go:build unix

package audit

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// uptime returns the time since the machine started, or the longest time there is if the system does not tell.
func uptime() time.Duration {
	var since unix.Timespec
	if unix.ClockGettime(bootClock, &since) != nil {
		return math.MaxInt64
	}
	return time.Duration(since.Nano())
}
