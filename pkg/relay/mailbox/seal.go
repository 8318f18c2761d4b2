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

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	formatVersion = 1
	maxFileSize   = 2 << 20
	// envelopeRoom is more than an envelope adds to its body.
	envelopeRoom = 200
)

// An envelope is the form of every file that one side writes for the other. Both sides must agree on it and on what
// mac covers, so a change to either needs a new formatVersion.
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

// mac returns the signature of a body in a role, such as "message ID QUEUE". Since it covers the role, no file can
// stand for another.
func mac(key, role string, body []byte) string {
	sum := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(sum, "%d %s\n%s", formatVersion, role, body)
	return hex.EncodeToString(sum.Sum(nil))
}

// path returns the full path of a file in the mailbox.
func (b *Box) path(file string) string { return filepath.Join(b.dir, filepath.FromSlash(file)) }

// createNew creates a file that must not exist yet.
func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY|statefile.NoPolling, statefile.FileMode)
}

// write signs a value for a role, and stores it as a file. Unless it is durable, a loss of power may lose it.
func (b *Box) write(file, role string, value any, durable bool) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if len(body) > maxFileSize-envelopeRoom {
		return fmt.Errorf("the message is over the limit of %d MB", maxFileSize>>20)
	}
	key, err := b.currentKey()
	if err != nil {
		return err
	}
	data := fmt.Appendf(nil, `{"v":%d,"body":%s,"mac":%q}`+"\n", formatVersion, body, mac(key, role, body))
	if err := b.replace(file, data, durable); err != nil || !durable {
		return err
	}
	_ = statefile.SyncFolder(filepath.Dir(b.path(file))) // A shared drive may not offer this.
	// If the mailbox was made anew meanwhile, the file counts as forged there.
	if keyNow, err := b.currentKey(); err != nil || keyNow == key {
		return err
	}
	return fmt.Errorf("the mailbox %s %w", b.dir, statefile.ErrGone)
}

// replace writes a temporary file and renames it into place, so that no reader sees a part of it.
func (b *Box) replace(file string, data []byte, durable bool) error {
	temp := b.path(fileName{id: newID()}.in(tempFolder))
	draft, err := createNew(temp)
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
		err = ondisk.Rename(temp, b.path(file))
	}
	if err != nil {
		os.Remove(temp)
	}
	return err
}

// read decodes a file's body if it was signed for a role. Its error is a flaw if the file itself is at fault.
func (b *Box) read(file, role string, into any) error {
	e, err := readEnvelope(b.path(file))
	if err != nil {
		return err
	}
	if !e.isSigned(*b.key.Load(), role) {
		key, err := b.currentKey() // The mailbox may have been made anew, with another key.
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

// readEnvelope parses a plain file of a version that this build knows. It does not check the signature.
func readEnvelope(path string) (e envelope, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return e, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return e, flaw("it is not a plain file of a message's size")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|statefile.NoPolling, 0)
	if err != nil {
		return e, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	if err != nil {
		return e, err
	}
	if json.Unmarshal(data, &e) != nil {
		return e, errTorn
	}
	if e.Version > formatVersion {
		return e, flaw(fmt.Sprintf("it has version %d; upgrade Drawbridge on this side", e.Version))
	}
	return e, nil
}

// isSigned reports whether the envelope's body was signed with a key for a role.
func (e envelope) isSigned(key, role string) bool {
	return hmac.Equal([]byte(e.MAC), []byte(mac(key, role, e.Body)))
}

// messageRole returns the role for which a message is signed.
func messageRole(id string, q Queue) string { return "message " + id + " " + string(q) }

// resultRole returns the role for which a message's result is signed.
func resultRole(id string, s Status) string { return string(s) + " " + id }

// cancelRole returns the role for which the mark that cancels a message is signed.
func cancelRole(id string) string { return "cancel " + id }

// beatRole returns the role for which a worker's heartbeat is signed.
func beatRole(workerID string) string { return "worker " + workerID }
