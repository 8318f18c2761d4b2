package audit

import "golang.org/x/sys/unix"

// bootClock counts from the machine's start, and goes on during sleep.
const bootClock = unix.CLOCK_BOOTTIME
