package policy

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

// systemVariables are those that Windows gives every program, and that many cannot do without.
var systemVariables = strings.Fields(`PATHEXT WINDIR COMSPEC OS TMP PROGRAMDATA PROGRAMFILES(X86) PROGRAMW6432
	ALLUSERSPROFILE COMMONPROGRAMFILES NUMBER_OF_PROCESSORS PSMODULEPATH`)

// RepairEnvironment gives this process the system's variables that its client has left out, as Claude Desktop does.
// Without PATHEXT, PowerShell finds no program, and without PROGRAMDATA, ssh ends in silence.
func RepairEnvironment() {
	if os.Getenv("PATHEXT") != "" && os.Getenv("PROGRAMDATA") != "" {
		return
	}
	var token windows.Token
	if windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_QUERY|windows.TOKEN_DUPLICATE, &token) != nil {
		return
	}
	defer token.Close()
	usual, _ := token.Environ(false) // Without those, it stays as it is.
	for _, variable := range usual {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains(systemVariables, strings.ToUpper(name)) && os.Getenv(name) == "" {
			os.Setenv(name, value)
		}
	}
}

// documentsFolder returns where the person's Documents are, which OneDrive or their company may have moved.
func documentsFolder() string {
	path, _ := windows.KnownFolderPath(windows.FOLDERID_Documents, windows.KF_FLAG_DONT_VERIFY)
	return path
}
