package nofollow

import "testing"

func TestWhichFlagsMarkAFileThatIsOnlyInTheCloud(t *testing.T) {
	for _, c := range []struct {
		system, what string
		flags        uint32
		want         bool
	}{
		{"darwin", "an evicted file", 0x40000060, true},
		{"darwin", "a compressed file", 0x20, false},
		{"windows", "an online-only file", 0x401620, true},
		{"windows", "a file that OneDrive keeps on this device", 0x80420, false},
		{"linux", "any file", 0xffffffff, false},
	} {
		if isPlaceholder(c.system, c.flags) != c.want {
			t.Errorf("on %s, %s is taken for one: %v", c.system, c.what, !c.want)
		}
	}
}
