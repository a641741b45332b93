// Package supervisor is the first process of a sandbox: it starts commands,
// reaps them, and ends everything when the harness goes away.
//
// Any program that imports it becomes a supervisor when started under Name.
// That happens in init, because Go initialises ready packages in import-path
// order: as long as this one imports only the lowest standard packages (not
// fmt, strings or reflect), it runs before the 50 ms of start-up work that the
// rest of the program needs.
package supervisor

import (
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// Name is the argv[0] that makes a process a supervisor.
const Name = "nightlab-sandbox"

// socket is the descriptor of the connection to the harness.
const socket = 3

// FirstExtraFile is the descriptor of the first other file that a supervisor is started with.
const FirstExtraFile = socket + 1

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		serve()
		syscall.Exit(0)
	}
}

type supervisor struct {
	tree         tree
	env          []string
	null         int
	childStarted wakePipe // wakes the reaper

	mu      sync.Mutex  // guards running and writes to the socket
	running map[int]int // request IDs by process ID
}

// serve answers requests until the harness closes the socket or dies. It stays
// on the main thread, the one that gives up its privileges before forking.
func serve() {
	syscall.CloseOnExec(socket)
	s := &supervisor{running: map[int]int{}}
	defer s.tree.killAll()
	for {
		var in receiver
		request, err := ReadMessage(&in)
		if err != nil {
			return
		}
		var answer int
		if request.Op == Segments {
			answer, err = segmentKiB()
		} else {
			err = s.handle(request, in.files)
		}
		closeAll(in.files)
		if err != nil {
			s.reply(Message{Op: Failed, ID: request.ID, Fields: []string{err.Error()}})
		} else if request.Op != Run && request.Op != Attach {
			s.reply(Message{Op: Done, ID: request.ID, Number: answer})
		}
	}
}

func (s *supervisor) handle(request Message, files []int) error {
	switch request.Op {
	case Isolate:
		return isolate(request.Fields)
	case Enter:
		return s.enter(request.Fields[0], request.Fields[1:])
	case Run:
		return s.run(request, files)
	case Attach:
		return s.start(request.ID, request.Fields, s.env, files, request.Number == OnTerminal)
	case Kill:
		return s.tree.killCommand(request.Number, s.leader(request.Number))
	case Listen:
		return listen(request.Number, files)
	case Pause:
		return s.tree.pause()
	case Resume:
		s.tree.resume()
		return nil
	default:
		return errors.New("unknown request")
	}
}

func (s *supervisor) enter(dir string, env []string) (err error) {
	s.env = env
	if s.null, err = syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err != nil {
		return failed("open "+os.DevNull, err)
	}
	if err := syscall.Chdir(dir); err != nil {
		return failed("enter "+dir, err)
	}
	if s.childStarted, err = newWakePipe(); err != nil {
		return failed("make a pipe", err)
	}
	go s.reap()
	return becomeParent()
}

func (s *supervisor) run(request Message, files []int) error {
	if len(files) == 0 {
		return errors.New("the command's output pipe did not arrive")
	}
	stdio := []int{s.null, files[0], files[0]}
	if len(files) > 1 {
		stdio[0] = files[1]
		stdio = append(stdio, files[2:]...)
	}
	env := s.env
	if request.Number > 0 {
		env = request.Fields[:request.Number]
	}
	return s.start(request.ID, request.Fields[request.Number:], env, stdio, false)
}

func (s *supervisor) start(id int, argv, env []string, files []int, onTerminal bool) error {
	if _, err := syscall.Getwd(); err != nil {
		return failed("the workspace is gone", err)
	}
	attr := &syscall.ProcAttr{Env: env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: onTerminal}}
	for _, file := range files {
		attr.Files = append(attr.Files, uintptr(file))
	}
	defer s.childStarted.wake()
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, err := s.tree.start(id, argv, attr)
	if err != nil {
		return failed("start "+argv[0], err)
	}
	s.running[pid] = id
	return nil
}

// leader returns the process started for a request, or 0 if it has ended.
func (s *supervisor) leader(id int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pid, request := range s.running {
		if request == id {
			return pid
		}
	}
	return 0
}

// reap collects commands and orphans, and reports how each command ended.
func (s *supervisor) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			s.childStarted.wait()
			continue
		}
		s.mu.Lock()
		id, ok := s.running[pid]
		delete(s.running, pid)
		s.mu.Unlock()
		if ok {
			s.reply(Message{Op: Done, ID: id, Number: exitCode(status)})
		}
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (s *supervisor) reply(m Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for frame := m.Encode(); len(frame) > 0; {
		n, err := syscall.Write(socket, frame)
		if err == nil {
			frame = frame[n:]
		} else if !errors.Is(err, syscall.EINTR) {
			return // the harness is gone, which serve learns from its next read
		}
	}
}

// receiver reads the socket, and keeps the files that arrive with the bytes.
type receiver struct{ files []int }

func (r *receiver) Read(p []byte) (int, error) {
	control := make([]byte, syscall.CmsgSpace(3*4))
	n, controlSize, _, _, err := syscall.Recvmsg(socket, p, control, 0)
	switch {
	case errors.Is(err, syscall.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) == 0 {
		return n, err
	}
	r.files, err = syscall.ParseUnixRights(&messages[0])
	for _, file := range r.files {
		syscall.CloseOnExec(file)
	}
	return n, err
}

func closeAll(files []int) {
	for _, file := range files {
		_ = syscall.Close(file) // nothing was written through these
	}
}

// failed adds context to err, which may be nil. This package cannot import fmt.
func failed(what string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(what + ": " + err.Error())
}

// signal signals a process, or a group if pid is negative. The target may have
// just ended, so failure means nothing.
func signal(pid int, sig syscall.Signal) { _ = syscall.Kill(pid, sig) }

// listen makes a listener in this network namespace and hands it to the harness.
// It runs on the thread that forks, so no command can inherit the socket.
func listen(port int, files []int) error {
	if len(files) == 0 {
		return errors.New("the socket for the listener did not arrive")
	}
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return failed("open a socket", err)
	}
	defer closeAll([]int{fd})
	err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	}
	if err == nil {
		err = syscall.Listen(fd, syscall.SOMAXCONN)
	}
	if err == nil {
		err = syscall.Sendmsg(files[0], []byte{0}, syscall.UnixRights(fd), nil, 0)
	}
	return failed("listen on port "+strconv.Itoa(port), err)
}

// wakePipe wakes a thread through a pipe. A channel would be slow here: it goes through
// Go's scheduler, whose short sleeps are stretched by the supervisor's timer slack.
type wakePipe [2]int

func newWakePipe() (p wakePipe, err error) {
	if err := syscall.Pipe(p[:]); err != nil {
		return p, err
	}
	syscall.CloseOnExec(p[0])
	syscall.CloseOnExec(p[1])
	return p, syscall.SetNonblock(p[1], true)
}

// wake can fail only if the pipe is full, and then a wake-up is already pending.
func (p wakePipe) wake() { _, _ = syscall.Write(p[1], []byte{0}) }

// wait returns once wake has been called, and may return sooner.
func (p wakePipe) wait() {
	var pending [512]byte
	_, _ = syscall.Read(p[0], pending[:])
}
