// Package textfile reads and edits file text without disturbing the bytes around it.
//
// Start with Decode, which returns a file's text and its Encoding. Replace edits the text, Diff shows the change, and
// Encoding.Encode turns the text back into the file's bytes.
package textfile

// CommonEnds returns how many bytes a and b share at the start, and how many of the remaining bytes at the end.
func CommonEnds[S ~string | ~[]byte](a, b S) (prefix, suffix int) {
	const stride = 256 // Comparing blocks is many times faster than comparing bytes.
	shorter := min(len(a), len(b))
	for prefix+stride <= shorter && string(a[prefix:prefix+stride]) == string(b[prefix:prefix+stride]) {
		prefix += stride
	}
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix+stride <= shorter {
		endA, endB := len(a)-suffix, len(b)-suffix
		if string(a[endA-stride:endA]) != string(b[endB-stride:endB]) {
			break
		}
		suffix += stride
	}
	for prefix+suffix < shorter && a[len(a)-suffix-1] == b[len(b)-suffix-1] {
		suffix++
	}
	return prefix, suffix
}
