package trace

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// Watch listens for the bridges' calls, and sends them on a channel from when it returns until ctx ends. The caller
// must call stop, which removes the socket.
func Watch(ctx context.Context, home string) (calls <-chan Call, stop func(), err error) {
	folder := folderIn(home)
	name := strconv.Itoa(os.Getpid())
	if err := os.MkdirAll(folder, statefile.FolderMode); err != nil {
		return nil, nil, err
	}
	_ = os.Remove(filepath.Join(folder, name)) // An earlier process may have had this number.
	listener, err := atSocket(folder, name, net.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("bridges could not reach the monitor in %s: %w", folder, err)
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	received := make(chan Call, 256)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go receive(ctx, connection, received)
		}
	}()
	time.Sleep(lookInterval) // After this, every bridge looks again at its next call.
	return received, func() {
		listener.Close()
		_ = os.Remove(filepath.Join(folder, name))
		_ = os.Remove(folder) // This fails while another monitor runs.
	}, nil
}

// receive passes on the calls of one bridge until it disconnects or ctx ends.
func receive(ctx context.Context, connection net.Conn, calls chan<- Call) {
	defer connection.Close()
	decoder := json.NewDecoder(connection)
	for {
		var call Call
		if decoder.Decode(&call) != nil {
			return
		}
		select {
		case calls <- call:
		case <-ctx.Done():
			return
		}
	}
}
