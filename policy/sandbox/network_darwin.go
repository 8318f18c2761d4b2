package sandbox

// Commands on macOS have neither a listener nor a network of their own, so there is nothing to know of their sockets.

type sharedNetwork struct{}

func (*workerHandle) newSharedNetwork() *sharedNetwork { return nil }

func (*workerHandle) noteProxyPort(int) {}

func (*workerHandle) serversInSharedNetwork(*Process) []Server { return nil }

func (*family) ports() []int { return nil }
