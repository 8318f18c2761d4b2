// Package standin has the programs that git runs inside the fence in place of ssh and of its own HTTP client. They lead
// it to the broker in the bridge, which has the person's credentials.
//
// The fence's worker doubles as both, so Serve is called at its start.
package standin

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/duplex"
)

// GitHost is the name under which the proxy knows the broker. It is in no DNS.
const GitHost = "git.drawbridge.invalid"

// The options that make this program a stand-in.
const (
	SSHOption  = "--git-ssh"
	HTTPOption = "--git-http"
)

// The variables that a stand-in reads.
const (
	// ProxyVariable has the proxy's address.
	ProxyVariable = "DRAWBRIDGE_PROXY"
	// LocalVariable has the ports of this machine that are the person's, with commas, or * for all.
	LocalVariable = "DRAWBRIDGE_LOCAL_PORTS"
)

// The headers of a request to the broker, whose values are escaped as in a query.
const (
	// FolderHeader is where git runs.
	FolderHeader = "Drawbridge-Folder"
	// These are ssh's arguments.
	DestinationHeader = "Drawbridge-Destination"
	PortHeader        = "Drawbridge-Port"
	CommandHeader     = "Drawbridge-Command"
)

// Serve acts as a stand-in and then exits, if this process was started as one. Otherwise it returns at once.
func Serve() {
	if len(os.Args) < 2 || (os.Args[1] != SSHOption && os.Args[1] != HTTPOption) {
		return
	}
	act := standInForSSH
	if os.Args[1] == HTTPOption {
		act = standInForHTTP
	}
	err := act(os.Args[2:])
	if exit, hasRun := errors.AsType[*exec.ExitError](err); hasRun {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func folder() string {
	dir, _ := os.Getwd() // Without it, the broker takes a push for a forced one.
	return url.QueryEscape(dir)
}

// standInForHTTP runs git's own client, which is in the folder that the first argument names, with an address at the
// broker. Git itself goes on knowing the real one, so that is what `git remote -v` and merge commits show.
func standInForHTTP(args []string) error {
	if len(args) != 3 {
		return errors.New("git's HTTP client takes a remote and its address")
	}
	execPath, remote, address := args[0], args[1], args[2]
	client := exec.Command(filepath.Join(execPath, "git-remote-http"), remote, address)
	client.Stdin, client.Stdout, client.Stderr = os.Stdin, os.Stdout, os.Stderr
	if target, err := url.Parse(address); err == nil && !isCommandsOwn(target) {
		brokered := url.URL{Scheme: "http", Host: GitHost, Path: "/" + target.Scheme + "/" + target.Host + target.Path}
		client.Args[2] = brokered.String()
		settings := []string{"http.proxy=" + os.Getenv(ProxyVariable), "http.proxyAuthMethod=basic",
			"http.extraHeader=" + FolderHeader + ": " + folder()}
		if target.User != nil { // Git would offer these only after a refusal, which the broker answers itself.
			settings = append(settings, "http.extraHeader=Authorization: "+basic(target.User))
		}
		parameters := os.Getenv("GIT_CONFIG_PARAMETERS")
		for _, setting := range settings {
			parameters += " '" + setting + "'"
		}
		client.Env = append(
			os.Environ(),
			"GIT_CONFIG_PARAMETERS="+strings.TrimSpace(parameters),
			"no_proxy=",
			"NO_PROXY=",
		)
	}
	return client.Run()
}

// isCommandsOwn reports whether an address is that of a server which a command has started.
func isCommandsOwn(address *url.URL) bool {
	host, ports := address.Hostname(), strings.Split(os.Getenv(LocalVariable), ",")
	isLocal := host == "localhost" || net.ParseIP(host).IsLoopback()
	return isLocal && ports[0] != "*" && (address.Port() == "" || !slices.Contains(ports, address.Port()))
}

// basic returns the value of a header that carries a name and a password.
func basic(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// standInForSSH joins git to the ssh that the broker runs. Of ssh's options, only the port is passed on.
func standInForSSH(args []string) error {
	if len(args) < 2 {
		return errors.New("in the fence, ssh only serves git")
	}
	header := http.Header{FolderHeader: {folder()}, "Git-Protocol": {os.Getenv("GIT_PROTOCOL")}}
	header.Set(DestinationHeader, url.QueryEscape(args[len(args)-2]))
	header.Set(CommandHeader, url.QueryEscape(args[len(args)-1]))
	if at := slices.Index(args, "-p"); at >= 0 && at+1 < len(args) {
		header.Set(PortHeader, url.QueryEscape(args[at+1]))
	}
	conn, err := connect(header)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, os.Stdin) // Git notices an exchange that is cut short.
		_ = duplex.CloseWrite(conn)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	return nil
}

// connect opens a tunnel to the broker.
func connect(header http.Header) (net.Conn, error) {
	proxy, err := url.Parse(os.Getenv(ProxyVariable))
	if err != nil {
		return nil, err
	}
	if proxy.User != nil {
		header.Set("Proxy-Authorization", basic(proxy.User))
	}
	conn, err := net.Dial("tcp", proxy.Host)
	if err != nil {
		return nil, err
	}
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: GitHost + ":22"},
		Host:   GitHost,
		Header: header,
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	head, err := duplex.Head(conn)
	if err != nil || bytes.HasPrefix(head, []byte("HTTP/1.1 200")) {
		return conn, err
	}
	reason, _ := bufio.NewReader(conn).ReadString('\n')
	return nil, errors.New(strings.TrimSpace(reason))
}
