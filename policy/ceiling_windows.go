package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/windows"
)

// CeilingFile returns where the managed policy is, if there is one. In ProgramData anyone could make its folder.
var CeilingFile = sync.OnceValue(func() string {
	programs, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramFiles, 0)
	return filepath.Join(cmp.Or(programs, `C:\Program Files`), "Drawbridge", "policy.yaml")
})

// isAdministrators reports whether the administrators, the system or its installer own a file or a folder. What is
// made in Program Files gives nobody else the right to write.
func isAdministrators(path string) bool {
	const installer = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	trusted := []windows.WELL_KNOWN_SID_TYPE{windows.WinBuiltinAdministratorsSid, windows.WinLocalSystemSid}
	return err == nil && (slices.ContainsFunc(trusted, owner.IsWellKnown) || owner.String() == installer)
}
