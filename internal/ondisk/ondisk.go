// Package ondisk asks about paths that the policy does not guard, such as programs and other apps' settings.
package ondisk

import "os"

// Exists reports whether a file or a folder is at a path. It follows links, and any error counts as no.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
