// Package textfile reads and edits file text without disturbing the bytes around it.
//
// Decode gives a file's text with its Encoding, Replace edits it, and
// Encoding.Encode gives the bytes back.
package textfile

// CommonEnds gives how many bytes a and b share at the start, and then at the end.
func CommonEnds[S ~string | ~[]byte](a, b S) (prefix, suffix int) {
	const stride = 256 // comparing blocks is many times faster than comparing bytes
	shorter := min(len(a), len(b))
	for prefix+stride <= shorter && string(a[prefix:prefix+stride]) == string(b[prefix:prefix+stride]) {
		prefix += stride
	}
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix+stride <= shorter && string(a[len(a)-suffix-stride:len(a)-suffix]) == string(b[len(b)-suffix-stride:len(b)-suffix]) {
		suffix += stride
	}
	for prefix+suffix < shorter && a[len(a)-suffix-1] == b[len(b)-suffix-1] {
		suffix++
	}
	return prefix, suffix
}
