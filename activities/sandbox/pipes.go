package sandbox

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// maxPipeSize is the most that an unprivileged process can make a pipe hold.
const maxPipeSize = 1 << 20

var readBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// pipes carry one command's input and output.
type pipes struct {
	theirs   []*os.File // the command's ends: its output, then its inputs
	inputs   []*os.File
	output   *os.File
	captured *Capture
	stopped  chan error // why reading the output stopped
}

func openPipes(maxOutput int, inputs [][]byte) (*pipes, error) {
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipes{theirs: []*os.File{theirs}, output: output, captured: NewCapture(maxOutput), stopped: make(chan error, 1)}
	for _, data := range inputs {
		theirs, input, err := os.Pipe()
		if err != nil {
			closeFiles(append(append(p.theirs, p.inputs...), output)...)
			return nil, err
		}
		p.theirs, p.inputs = append(p.theirs, theirs), append(p.inputs, input)
		go func() {
			_, _ = input.Write(data) // a command need not read its input
			closeFiles(input)
		}()
	}
	go func() { p.stopped <- p.capture(output.Read) }()
	return p, nil
}

// capture records output until read fails.
func (p *pipes) capture(read func([]byte) (int, error)) error {
	buffer := readBuffers.Get().(*[32 << 10]byte)
	defer readBuffers.Put(buffer)
	for {
		n, err := read(buffer[:])
		if err != nil {
			return err
		}
		p.captured.Add(buffer[:n])
	}
}

// collect returns what an ended command wrote. It does not wait for the pipe to
// close, as a background process may hold it; what that writes later is dropped.
func (p *pipes) collect() (Result, error) {
	closeFiles(p.inputs...)
	err := p.output.SetReadDeadline(time.Now())
	if err == nil {
		err = <-p.stopped
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = p.captureBuffered()
	}
	if errors.Is(err, syscall.EAGAIN) {
		go func() {
			_, _ = io.Copy(io.Discard, p.output) // ends with the last writer
			closeFiles(p.output)
		}()
		return p.captured.Result(), nil
	}
	closeFiles(p.output)
	if !errors.Is(err, io.EOF) {
		return Result{}, err
	}
	return p.captured.Result(), nil
}

// captureBuffered takes what is in the pipe now. It returns io.EOF if that was
// all, and EAGAIN if more may come.
func (p *pipes) captureBuffered() error {
	raw, err := p.output.SyscallConn()
	if err = errors.Join(err, p.output.SetReadDeadline(time.Time{})); err != nil {
		return err
	}
	left := maxPipeSize
	return p.capture(func(buffer []byte) (n int, err error) {
		if left <= 0 {
			return 0, syscall.EAGAIN
		}
		if rawErr := raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), buffer) }); rawErr != nil {
			return 0, rawErr
		}
		if n == 0 && err == nil {
			return 0, io.EOF
		}
		left -= n
		return n, err
	})
}
