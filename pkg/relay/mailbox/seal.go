package mailbox

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	formatVersion = 1
	largestFile   = 2 << 20
)

// An envelope is every file that one side writes for the other.
type envelope struct {
	Version int            `json:"v"`
	Body    jsontext.Value `json:"body"`
	MAC     string         `json:"mac"`
}

// A flaw is what is wrong with a file itself, as opposed to a failure to read it.
type flaw string

func (f flaw) Error() string { return string(f) }

const (
	errTorn   = flaw("it is not a whole message")
	errForged = flaw("it was not signed with this mailbox's key, or was changed or renamed since")
	errReplay = flaw("it has been handled before")
)

// mac binds a body to its role, such as "message ID QUEUE", so that no file can stand for another.
func mac(key, role string, body []byte) string {
	sum := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(sum, "%d %s\n%s", formatVersion, role, body)
	return hex.EncodeToString(sum.Sum(nil))
}

func (b *Box) path(file string) string { return filepath.Join(b.dir, filepath.FromSlash(file)) }

// write puts a file in place whole. What is not durable may be lost with the power.
func (b *Box) write(file, role string, value any, durable bool) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	} else if len(body) > largestFile-200 {
		return fmt.Errorf("the message is over the limit of %d MB", largestFile>>20)
	}
	key, err := b.currentKey()
	if err != nil {
		return err
	}
	data := fmt.Appendf(nil, `{"v":%d,"body":%s,"mac":%q}`+"\n", formatVersion, body, mac(key, role, body))
	temp := b.path(tempFolder + "/" + name{id: newID()}.String())
	draft, err := os.OpenFile(temp, os.O_CREATE|os.O_EXCL|os.O_WRONLY|statefile.Quick, statefile.FileMode)
	if err != nil {
		return err
	}
	if durable {
		err = statefile.Fill(draft, data)
	} else {
		_, err = draft.Write(data)
		err = errors.Join(err, draft.Close())
	}
	if err == nil {
		err = os.Rename(temp, b.path(file))
	}
	if err != nil {
		os.Remove(temp)
		return err
	}
	if !durable {
		return nil
	}
	_ = statefile.SyncFolder(filepath.Dir(b.path(file))) // a shared drive may not offer it
	if now, err := b.currentKey(); err != nil || now == key {
		return err
	}
	return fmt.Errorf("the mailbox %s %w", b.dir, statefile.ErrGone)
}

func (b *Box) read(file, role string, into any) error {
	info, err := os.Lstat(b.path(file))
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() > largestFile {
		return flaw("it is not a plain file of a message's size")
	}
	opened, err := os.OpenFile(b.path(file), os.O_RDONLY|statefile.Quick, 0)
	if err != nil {
		return err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, largestFile))
	if err != nil {
		return err
	}
	var e envelope
	switch {
	case json.Unmarshal(data, &e) != nil:
		return errTorn
	case e.Version > formatVersion:
		return flaw(fmt.Sprintf("it has version %d; upgrade Drawbridge on this side", e.Version))
	}
	if !e.isSigned(*b.key.Load(), role) {
		key, err := b.currentKey()
		if err != nil {
			return err
		}
		if !e.isSigned(key, role) {
			return errForged
		}
	}
	if json.Unmarshal(e.Body, into) != nil {
		return errForged
	}
	return nil
}

func (e envelope) isSigned(key, role string) bool {
	return hmac.Equal([]byte(e.MAC), []byte(mac(key, role, e.Body)))
}

func messageRole(id string, q Queue) string { return "message " + id + " " + string(q) }

func resultRole(id string, s Status) string { return string(s) + " " + id }
