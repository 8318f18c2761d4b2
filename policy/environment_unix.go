//go:build unix

package policy

// RepairEnvironment does nothing here. What commands lack of the person's environment comes from the login shell.
func RepairEnvironment() {}

// documentsFolder returns "", since no rule here depends on where that is.
func documentsFolder() string { return "" }
