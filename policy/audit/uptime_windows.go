package audit

import (
	"time"

	"golang.org/x/sys/windows"
)

func uptime() time.Duration { return windows.DurationSinceBoot() }
