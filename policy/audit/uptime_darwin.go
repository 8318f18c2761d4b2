package audit

import "golang.org/x/sys/unix"

// On macOS the monotonic clock goes on during sleep.
const bootClock = unix.CLOCK_MONOTONIC
