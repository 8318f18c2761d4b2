package audit

import (
	"time"

	"golang.org/x/sys/windows"
)

// uptime returns the time since the machine started.
func uptime() time.Duration { return windows.DurationSinceBoot() }
