// Package audit keeps the one hash chain that all bridges and processes write.
//
// Log appends and archives, Verify checks and Latest reads. docs/formats.md gives the format.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// version is the format of an entry. Chains of every version must stay
// verifiable, so the rule for the hash never changes within one.
const version = 1

// The kinds of entry.
const (
	KindCall     = "call"     // a call that changes nothing, with its outcome
	KindStart    = "start"    // a call that may change something, before it runs
	KindEnd      = "end"      // its outcome
	KindRefusal  = "refusal"  // a call that was not allowed to run
	KindApproval = "approval" // the person's answer to a request
	KindJob      = "job"      // the end of a command that outlasted its call
	KindRecovery = "recovery" // what was put right after a crash
	KindEvidence = "evidence" // a step of compliance work, with the hashes of what it wrote
	kindRepair   = "repair"   // what the chain's own writer found amiss
	kindArchive  = "archive"  // old files were moved to an archive
)

const timeFormat = "2006-01-02T15:04:05.000Z"

// genesis is the prevHash of the first entry.
var genesis = strings.Repeat("0", 2*sha256.Size)

// An Entry is one line of the chain.
type Entry struct {
	Version  int            `json:"v"`
	Seq      int64          `json:"seq"`
	Time     string         `json:"ts"`
	Kind     string         `json:"kind"`
	Tool     string         `json:"tool"`
	Data     jsontext.Value `json:"data"`
	PrevHash string         `json:"prevHash"`
	Hash     string         `json:"hash,omitempty"`
}

// repair is the data of a kindRepair entry.
type repair struct {
	Torn        *Digest `json:"torn,omitempty"`       // the line before this one was cut short by a crash
	Lost        int64   `json:"lost,omitzero"`        // entries that a power cut kept from the disk
	HeadMissing bool    `json:"headMissing,omitzero"` // so a cut tail can no longer be ruled out

	Unrecorded int64  `json:"unrecorded,omitzero"` // entries that could not be written, and were not kept for later
	SyncFailed bool   `json:"syncFailed,omitzero"` // earlier entries were written to the disk a second time
	Cause      string `json:"cause,omitempty"`     // the first failure behind those two

	// Replaced is the writer's last entry on a chain that is no longer here.
	Replaced *position `json:"replaced,omitempty"`
}

// A position names an entry.
type position struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// A Digest stands for text that must not be on the chain.
type Digest struct {
	Bytes  int    `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// DigestOf returns the size and hash of data.
func DigestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest{Bytes: len(data), SHA256: hex.EncodeToString(sum[:])}
}

// hashField starts the last member of a line, which is the only one that the hash does not cover.
const hashField = `,"hash":"`

// seal sets e.Hash and returns the line. The hash covers the line's bytes up to the hash field.
func (e *Entry) seal() ([]byte, error) {
	line, err := json.Marshal(e, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	line = line[:len(line)-1]
	e.Hash = DigestOf(line).SHA256
	return append(line, hashField+e.Hash+"\"}\n"...), nil
}

// Line returns the entry as it stands on the chain.
func (e Entry) Line() ([]byte, error) {
	e.Hash = ""
	return e.seal()
}

var errNotAnEntry = errors.New("is not an audit entry")

// ParseLine reads a line without its ending, and checks its own hash.
func ParseLine(line []byte) (Entry, error) {
	var e Entry
	end := bytes.LastIndex(line, []byte(hashField))
	if end < 0 || json.Unmarshal(line, &e) != nil {
		return Entry{}, errNotAnEntry
	}
	if e.Version > version {
		return e, fmt.Errorf("has format version %d and this Drawbridge reads version %d; upgrade Drawbridge",
			e.Version, version)
	}
	if string(line[end:]) != hashField+DigestOf(line[:end]).SHA256+`"}` {
		return e, errors.New("was changed: its hash does not match its text")
	}
	return e, nil
}
