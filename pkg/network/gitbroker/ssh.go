package gitbroker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

// These match all that may reach ssh's command line, or the remote's shell. None starts with a dash or has a quote.
var (
	destinationPattern = lazy.Regexp(`^(?:\w[\w.+-]*@)?(\w[\w.-]*|[0-9a-fA-F:]+)$`)
	commandPattern     = lazy.Regexp(`^(` + fetchService + `|` + pushService + `) '([\w/~.][\w/~.@+=,:% -]*)'$`)
	protocolPattern    = lazy.Regexp(`^version=[012]$`)
)

// sshOptions keep ssh from asking, and from giving the remote anything but git's own exchange.
var sshOptions = strings.Fields(`-a -x -T -o BatchMode=yes -o ClearAllForwardings=yes -o PermitLocalCommand=no
	-o SendEnv=GIT_PROTOCOL -o ConnectTimeout=30`)

// An sshCall is one use of a remote over SSH.
type sshCall struct {
	destination, service, path string
	endpoint                   policy.Endpoint
	// port is "" unless the address has one, since the person's SSH config may.
	port string
}

// parseSSHCall returns what the stand-in for ssh asks for.
func parseSSHCall(request *http.Request) (sshCall, error) {
	destination := destinationPattern().FindStringSubmatch(header(request, standin.DestinationHeader))
	command := commandPattern().FindStringSubmatch(header(request, standin.CommandHeader))
	port := header(request, standin.PortHeader)
	number, err := strconv.ParseUint(cmp.Or(port, "22"), 10, 16)
	if destination == nil || command == nil || err != nil {
		return sshCall{}, errNotGit
	}
	return sshCall{
		destination: destination[0], service: command[1], path: command[2], port: port,
		endpoint: policy.Endpoint{Host: strings.ToLower(destination[1]), Port: int(number)},
	}, nil
}

// repository returns the remote as the person would write it.
func (c sshCall) repository() string {
	if c.port == "" {
		return c.destination + ":" + c.path
	}
	if strings.HasPrefix(c.path, "/") {
		return "ssh://" + c.destination + ":" + c.port + c.path
	}
	return "[" + c.destination + ":" + c.port + "]:" + c.path
}

// argv returns the command line of the real ssh.
func (c sshCall) argv() []string {
	argv := append([]string{"ssh"}, sshOptions...)
	if c.port != "" {
		argv = append(argv, "-p", c.port)
	}
	return append(argv, "--", c.destination, c.service+" '"+c.path+"'")
}

// serveSSH runs the person's own ssh for git. After an error, nothing has been written to conn.
func (b *Broker) serveSSH(conn net.Conn, request *http.Request) error {
	call, err := parseSSHCall(request)
	if err == nil {
		err = b.admitRepository(call.repository(), call.endpoint)
	}
	if err != nil {
		return err
	}
	ssh, err := b.fence.PersonsCommand(request.Context(), call.argv())
	if err != nil {
		return err
	}
	if version := request.Header.Get("Git-Protocol"); protocolPattern().MatchString(version) {
		ssh.Env = append(ssh.Env, "GIT_PROTOCOL="+version)
	}
	var complaints reply.Tail
	ssh.Stderr = &complaints
	toRemote, inputErr := ssh.StdinPipe()
	fromRemote, outputErr := ssh.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, ssh.Start()); err != nil {
		return err
	}
	b.gate.Used(call.endpoint, false)
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // If that fails, so does what follows.
	var isRefused atomic.Bool
	go func() {
		defer toRemote.Close()
		if err := b.passToRemote(toRemote, conn, call, request); err != nil {
			isRefused.Store(true)
			b.gate.Tell(err)
		}
	}()
	_, _ = io.Copy(conn, fromRemote)
	fromRemote.Close()
	if err := ssh.Wait(); err != nil && !isRefused.Load() {
		b.gate.Tell(
			fmt.Errorf("ssh to %s ended with %w: %s", call.destination, err, strings.TrimSpace(complaints.String())),
		)
	}
	return nil
}

// passToRemote copies what git sends. A push is held until the person has agreed to it.
func (b *Broker) passToRemote(remote io.Writer, git io.Reader, call sshCall, request *http.Request) error {
	if call.service == pushService {
		p, err := readPush(git)
		if errors.Is(err, io.EOF) { // The remote has refused, or git has given up.
			return nil
		}
		if err == nil {
			err = b.admitPush(request.Context(), call.repository(), folderOf(request), p)
		}
		if err != nil {
			return err
		}
		b.gate.Used(call.endpoint, len(p.updates) > 0)
		if len(p.updates) == 0 { // Nothing may follow that has not been judged.
			git = http.NoBody
		}
		git = io.MultiReader(bytes.NewReader(p.raw), git)
	}
	_, _ = io.Copy(remote, git) // Git notices an exchange that is cut short.
	return nil
}
