package nofollow

import "os"

// StatTarget describes what a path leads to, and does follow links. It is for paths that no model supplies.
func StatTarget(path string) (Info, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return infoOf(info), nil
}
