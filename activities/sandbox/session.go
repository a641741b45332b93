package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Linux takes at most 128 KiB in one argument, and may take no more in all.
const (
	maxInlineScript = 16 << 10
	maxArgs         = 96 << 10
)

// sessionConfig holds the settings for starting a session.
type sessionConfig struct {
	attr     *syscall.SysProcAttr
	files    []*os.File    // for the supervisor, from supervisor.FirstExtraFile on
	isolate  []string      // the fields of an Isolate request, if there are namespaces
	limits   limits.Limits // enforced if there are namespaces
	writable []string      // the host folders that the limits cover
	dir      string
	env      []string
	bash     string
	programs map[string]string // where commands find each
	cleanUp  func() error      // if set, runs once the processes are gone
}

// session is a Sandbox whose processes descend from one supervisor.
type session struct {
	conn      *connection
	bash      string
	env       []string
	programs  map[string]string
	startLock chan struct{} // held to start a command, and throughout a pause
	watch     watcher
	close     func() error
}

func (l sessionConfig) start(ctx context.Context) (Sandbox, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := startSupervisor(l.attr, l.files...)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	s := &session{conn: conn, bash: l.bash, env: l.env, programs: l.programs, startLock: make(chan struct{}, 1), watch: noLimits{}}
	s.close = sync.OnceValue(func() error {
		s.watch.Close()
		err := conn.close()
		if l.cleanUp != nil {
			err = errors.Join(err, l.cleanUp())
		}
		return err
	})
	if l.isolate != nil {
		err = conn.ask(ctx, supervisor.Message{Op: supervisor.Isolate, Fields: l.isolate})
		if err == nil {
			err = s.limit(l.limits, l.writable)
		}
	}
	if err == nil {
		err = conn.ask(ctx, supervisor.Message{Op: supervisor.Enter, Fields: append([]string{l.dir}, l.env...)})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox: %w", err), s.Close())
	}
	return s, nil
}

func (s *session) Close() error { return s.close() }

func (s *session) ProgramDir(name string) string { return s.programs[name] }

func (s *session) WhilePaused(f func() error) (err error) {
	s.startLock <- struct{}{}
	defer func() { <-s.startLock }()
	defer func() {
		err = errors.Join(err, s.conn.ask(context.Background(), supervisor.Message{Op: supervisor.Resume}))
	}()
	if err := s.conn.ask(context.Background(), supervisor.Message{Op: supervisor.Pause}); err != nil {
		return err
	}
	return f()
}

func (s *session) Run(ctx context.Context, command Command) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if refusal, refused := command.Refusal(); refused {
		return refusal, nil
	}
	result, err := s.run(ctx, command)
	if couldNotFork(err) { // background processes hold every process ID that the sandbox has
		s.watch.CheckProcesses()
		return s.run(ctx, command)
	}
	return result, err
}

func (s *session) run(ctx context.Context, command Command) (Result, error) {
	argv, inputs := s.invocation(command)
	pipes, err := openPipes(command.MaxOutput, inputs)
	if err != nil {
		return Result{}, fmt.Errorf("run a command: %w", err)
	}
	running, err := s.begin(ctx, argv, command.Env, pipes)
	var code int
	var timedOut bool
	var breach *limits.Breach
	var watchErr error
	if err == nil {
		s.watch.Begin(running.id)
		code, timedOut, err = s.finish(ctx, running, command)
		breach, watchErr = s.endWatching(running.id)
	}
	result, readErr := pipes.collect()
	if err = errors.Join(cmp.Or(err, watchErr), readErr); err != nil {
		return Result{}, fmt.Errorf("run a command: %w", err)
	}
	result.ExitCode, result.TimedOut = code, timedOut
	if breach != nil {
		return stoppedFor(*breach, result), nil
	}
	return result, nil
}

// invocation returns bash's argument list, and what to feed to standard input
// and descriptor 3. With no inputs, standard input is the null device.
func (s *session) invocation(command Command) (argv []string, inputs [][]byte) {
	script := command.Script
	if len(script) > maxInlineScript {
		script, inputs = `eval "$(</dev/fd/3)" 3<&-`, [][]byte{command.Stdin, []byte(script)}
	} else if len(command.Stdin) > 0 {
		inputs = [][]byte{command.Stdin}
	}
	return append([]string{s.bash, "-c", "--", script, "bash"}, command.Args...), inputs
}

func (s *session) begin(ctx context.Context, argv, env []string, pipes *pipes) (call, error) {
	defer closeFiles(pipes.theirs...)
	select {
	case s.startLock <- struct{}{}:
		defer func() { <-s.startLock }()
	case <-ctx.Done():
		return call{}, ctx.Err()
	}
	if len(env) > 0 {
		env = mergeEnv(s.env, env)
	}
	return s.conn.send(supervisor.Message{Op: supervisor.Run, Number: len(env), Fields: slices.Concat(env, argv)}, pipes.theirs...)
}

// finish waits for a command, and kills it at its timeout or the end of ctx.
func (s *session) finish(ctx context.Context, running call, command Command) (code int, timedOut bool, err error) {
	limited, cancel := command.WithTimeout(ctx)
	defer cancel()
	code, err = s.conn.await(limited, running)
	if err == nil || !errors.Is(err, limited.Err()) {
		return code, false, err
	}
	err = s.kill(running.id)
	return exitKilled, true, errors.Join(ctx.Err(), err)
}

func (s *session) Listen(ctx context.Context, port int) (net.Listener, error) {
	if port < 0 || port > math.MaxUint16 {
		return nil, fmt.Errorf("%d is not a port", port)
	}
	ours, theirs, err := process.SocketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ours.Close() }() // nothing is written through it
	defer closeFiles(theirs)
	if err := s.conn.ask(ctx, supervisor.Message{Op: supervisor.Listen, Number: port}, theirs); err != nil {
		return nil, err
	}
	file, err := receiveFile(ours)
	if err != nil {
		return nil, fmt.Errorf("receive a listener from the sandbox: %w", err)
	}
	defer closeFiles(file)
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.conn.ended
		_ = listener.Close() // its user may have closed it already
	}()
	return listener, nil
}

func receiveFile(from *net.UnixConn) (*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := from.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(errors.New("no file arrived"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil, errors.Join(errors.New("no file arrived"), err)
	}
	return os.NewFile(uintptr(fds[0]), "listener"), nil
}
