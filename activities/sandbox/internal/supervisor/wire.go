package supervisor

import (
	"errors"
	"io"
	"strconv"
)

// Op is what a message asks for or reports.
type Op byte

// Every request gets one reply, Done or Failed, with the request's ID.
const (
	Isolate Op = iota // fields: the host's user ID and group ID, then EncodeMounts
	Enter             // fields: the working folder, then the environment
	Run               // fields: Number variables that replace the environment, then the argument list; files: output, then perhaps input, then descriptor 3
	Attach            // fields: the argument list; files: standard input, output and error; Number: 0 or OnTerminal
	Kill              // Number: the ID of a Run, or 0 for the processes that CommandOf cannot place
	Listen            // Number: a loopback port; files: a unix socket, over which the listener is sent
	Pause
	Resume
	Segments // asks how much memory System V shared memory segments hold
	Done     // Number: the exit code, in reply to a Run or an Attach; KiB, in reply to Segments
	Failed   // fields: the reason
)

// OnTerminal makes the standard input of an Attach its controlling terminal.
const OnTerminal = 1

// Message passes between the harness and a supervisor.
type Message struct {
	Op     Op
	ID     int
	Number int
	Fields []string
}

// Encode frames the message. The format is written by hand because the
// standard encoders import reflect, which this package must not wait for.
func (m Message) Encode() []byte {
	body := appendInt(appendInt([]byte{byte(m.Op)}, m.ID), m.Number)
	for _, field := range m.Fields {
		body = append(appendInt(body, len(field)), field...)
	}
	return append(appendInt(nil, len(body)), body...)
}

// ReadMessage reads exactly one frame written by Encode.
func ReadMessage(r io.Reader) (Message, error) {
	size := make([]byte, intSize)
	if _, err := io.ReadFull(r, size); err != nil {
		return Message{}, err
	}
	body := make([]byte, readInt(size))
	if _, err := io.ReadFull(r, body); err != nil {
		return Message{}, err
	}
	const header = 1 + 2*intSize
	if len(body) < header {
		return Message{}, errors.New("a message of " + strconv.Itoa(len(body)) + " bytes is too short")
	}
	m := Message{Op: Op(body[0]), ID: readInt(body[1:]), Number: readInt(body[1+intSize:])}
	for rest := body[header:]; len(rest) > 0; {
		end := intSize + readInt(rest)
		m.Fields = append(m.Fields, string(rest[intSize:end]))
		rest = rest[end:]
	}
	return m, nil
}

const intSize = 4

func appendInt(b []byte, n int) []byte {
	return append(b, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

func readInt(b []byte) int {
	return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 | int(b[3])<<24
}

// MountKind says what a Mount puts at its target.
type MountKind string

// The kinds of Mount.
const (
	ReadOnly MountKind = "read-only" // the host file or folder Source
	Prepared MountKind = "prepared"  // the mount of a folder that the supervisor has as descriptor Source
	Writable MountKind = "writable"  // the host folder Source
	Overlay  MountKind = "overlay"   // the host folder Source, laid over Lower
	Link     MountKind = "link"      // a symbolic link to Source
	File     MountKind = "file"      // a read-only file whose content is Source
	Mask     MountKind = "mask"      // an empty file or folder, if anything is there
	Kernel   MountKind = "kernel"    // a new, writable file system of the type Source, with Options
	Setting  MountKind = "setting"   // no mount: Source is written to this file of /proc, if the kernel takes it
)

// Mount is one step in building a sandbox's file system.
type Mount struct {
	Kind           MountKind
	Target, Source string
	Lower, Work    string
	Options        string
}

// EncodeMounts turns mounts into fields of an Isolate request.
func EncodeMounts(mounts []Mount) []string {
	var fields []string
	for _, m := range mounts {
		fields = append(fields, string(m.Kind), m.Target, m.Source, m.Lower, m.Work, m.Options)
	}
	return fields
}

// Who and where commands are in an isolated sandbox.
const (
	UserID   = "1000"
	Hostname = "sandbox"
)

// Each process of a command has markBase plus the command's ID as its soft limit on file locks.
const markBase = 1 << 30

// CommandOf gives the ID of the Run or Attach that a process with this limit on
// file locks descends from, or 0 if the process has changed the limit.
func CommandOf(locks uint64) int {
	if locks < markBase || locks >= 2*markBase {
		return 0
	}
	return int(locks - markBase)
}
