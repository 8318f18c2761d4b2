package policy

import (
	"os"
	"runtime"
)

// TestVariable is set for the bridges that Drawbridge's own tests start.
const TestVariable = "DRAWBRIDGE_UNDER_TEST"

// IsUnderTest reports whether a test runs this process. Its person answers at once, its fence needs no trial, and
// install compiles no PDF engine.
func IsUnderTest() bool { return os.Getenv(TestVariable) != "" }

// MayUseDesktop reports whether a dialog may be shown or a link opened. A test may only on Linux, where it has no
// display and puts programs of its own in their place.
func MayUseDesktop() bool { return !IsUnderTest() || runtime.GOOS == "linux" }
