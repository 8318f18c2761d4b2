package policy

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

var (
	windowsHost = host{system: "windows", home: `C:\Users\sam`}
	wslHost     = host{system: "linux", home: "/home/sam", distro: "Ubuntu", drives: "/mnt"}
	macHost     = host{system: "darwin", home: "/Users/sam"}
)

func TestSpellingsOfOnePlace(t *testing.T) {
	for _, c := range []struct {
		host       host
		base, want string
		spellings  []string
	}{
		{windowsHost, `D:\proj`, `D:\proj\a.txt`, []string{
			`d:\proj\a.txt`, `D:/proj/a.txt`, `a.txt`, `.\sub\..\a.txt`, `\proj\a.txt`, `/mnt/d/proj/a.txt`,
			`/d/proj/a.txt`,
			`\\?\D:\proj\a.txt`, `file:///D:/proj/a.txt`, `file:///d%3A/proj/a.txt`, `FILE://localhost/D:/proj/a.txt`,
			`D:\..\..\proj\\a.txt`,
		}},
		{windowsHost, "", `C:\Users\sam\My Notes`, []string{
			`file:///C:/Users/sam/My%20Notes`, `~\My Notes`, `~/My Notes/`,
		}},
		{windowsHost, `\\nas\share\docs`, `\\nas\share\docs\a.txt`, []string{
			`a.txt`, `//nas/share/docs/a.txt`, `\\?\UNC\nas\share\docs\a.txt`, `file://nas/share/docs/a.txt`,
			`\\nas\share\..\..\docs\a.txt`,
		}},
		{windowsHost, `\\wsl.localhost\Ubuntu\home`, `\\wsl.localhost\Ubuntu\home\a`, []string{
			`\\wsl$\Ubuntu\home\a`, `/home/a`,
		}},
		{windowsHost, "", `C:\`, []string{`c:`, `c:/`, `/mnt/c`}},
		{wslHost, "/p", "/mnt/c/Users/sam/My Notes", []string{
			`C:\Users\sam\My Notes`, `c:/../Users/sam/My Notes/`, `file:///C:/Users/sam/My%20Notes`,
		}},
		{wslHost, "/home/sam", "/home/sam/a #1", []string{
			`a #1`, `~/a #1`, `~\a #1`, `\\wsl$\Ubuntu\home\sam\a #1`, `\\WSL.localhost\ubuntu\home\sam\a #1`,
			`file:///home/sam/a%20%231`, `file:///home/sam/a #1`, `file:/home/sam/a #1`, `//home//sam/./a #1`,
		}},
		{host{system: "linux", drives: "/"}, "", "/c/x", []string{`C:\x`}},
		{macHost, "/p", `/p/~backup\1`, []string{`~backup\1`}},
	} {
		for _, spelled := range c.spellings {
			if got, err := c.host.absolute(spelled, c.base); got != c.want || err != nil {
				t.Errorf("on %s, %s gave %q and %v, want %s", c.host.system, spelled, got, err, c.want)
			}
		}
	}
}

func TestSpellingsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		host          host
		spelled, want string
	}{
		{windowsHost, `D:\proj\.env::$DATA`, "hidden stream"},
		{windowsHost, `D:\proj\.git.\config`, "ends in a dot"},
		{windowsHost, `D:\proj\.env `, "ends in a dot or a space"},
		{windowsHost, `D:\proj\nul.txt`, "device"},
		{windowsHost, `D:\proj\COM1`, "device"},
		{windowsHost, `\\.\pipe\x`, "device"},
		{windowsHost, `\\?\GLOBALROOT\Device\x`, "device"},
		{windowsHost, `D:a.txt`, "not a full path"},
		{wslHost, `\\wsl$\Debian\home`, "another machine"},
		{wslHost, `file://server/etc/passwd`, "another machine"},
		{wslHost, "file:///a%00b", "not a valid file URI"},
		{wslHost, "a\x00b", "NUL"},
		{wslHost, "", "empty"},
		{wslHost, "relative", "not a full path"},
		{wslHost, "/" + strings.Repeat("a/", maxPathLength), "longer than"},
		{macHost, `C:\x`, "Windows path"},
		{host{system: "linux"}, "~/x", "HOME is not set"},
	} {
		_, err := c.host.absolute(c.spelled, "")
		testkit.Fails(t, err, c.want)
	}
}
