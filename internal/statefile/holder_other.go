//go:build !linux

package statefile

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// These systems do not tell who holds a lock, so the holder writes its pid into the file.
// It leaves the first byte alone, since on Windows nobody else can read the byte that is locked.
const signatureOffset, signatureLength = 1, 10

// signLock writes this process's pid into the file of a lock that it has just taken.
func signLock(file *os.File) {
	// On a full disk the lock works all the same.
	_, _ = file.WriteAt(fmt.Appendf(nil, "%*d", signatureLength, os.Getpid()), signatureOffset)
}

// lockHolder returns the other process that signed the lock last, or the zero Holder.
func lockHolder(path string) Holder {
	file, err := os.Open(path)
	if err != nil {
		return Holder{}
	}
	defer file.Close()
	signature := make([]byte, signatureLength)
	if _, err := file.ReadAt(signature, signatureOffset); err != nil {
		return Holder{}
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(signature)))
	if err != nil || pid == os.Getpid() {
		return Holder{}
	}
	return describeProcess(pid)
}

// systemHolder returns the zero Holder, because a library's locks are not signed.
func systemHolder(string) Holder { return Holder{} }
