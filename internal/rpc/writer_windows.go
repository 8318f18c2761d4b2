package rpc

import "os"

// nonBlockingWriter returns a function that writes nothing, since any write to an anonymous pipe of Windows may block.
func nonBlockingWriter(*os.File) func(data []byte) int {
	return writeNothing
}
