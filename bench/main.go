//go:build linux

// Command bench measures nightlab beside its peers, against one scripted model
// server, and prints a Markdown table. Run it from the checkout with `make bench`.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

type options struct {
	rows       []row
	contenders []contender
	runs       int
	installed  map[string]installation
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bench(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func bench(ctx context.Context) error {
	o, err := parse(os.Args[1:])
	if err != nil {
		return err
	}
	handover, isolated := os.LookupEnv(isolatedVariable)
	if !isolated {
		return rerunIsolated(ctx, install(ctx, o.contenders))
	}
	if err := json.Unmarshal([]byte(handover), &o.installed); err != nil {
		return err
	}
	if err := bringUpLoopback(); err != nil {
		return err
	}
	return compare(ctx, o, os.Stdout)
}

func parse(args []string) (o options, err error) {
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	rowName, contenderName := func(r row) string { return r.name }, func(c contender) string { return c.name }
	rowNames := flags.StringSlice("rows", lists.Map(rows(0), rowName), "the work to measure")
	contenderNames := flags.StringSlice("contenders", lists.Map(contenders("", ""), contenderName), "who does it")
	binary := flags.String("nightlab", "bin/nightlab", "the binary to measure")
	many := flags.Int("scale-trials", 10000, "trials in the scale row")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender on each row")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.runs < 1 || *many < 1 {
		return o, errors.New("give only flags, and counts from 1; see --help")
	}
	root, err := os.Getwd()
	if err != nil {
		return o, err
	}
	if *binary, err = filepath.Abs(*binary); err != nil {
		return o, err
	}
	if o.rows, err = choose(rows(*many), rowName, *rowNames); err != nil {
		return o, err
	}
	o.contenders, err = choose(contenders(root, *binary), contenderName, *contenderNames)
	o.contenders = slices.DeleteFunc(o.contenders, func(c contender) bool {
		return !slices.ContainsFunc(o.rows, func(r row) bool { return slices.Contains(r.contenders, c.name) })
	})
	return o, err
}

func choose[T any](all []T, name func(T) string, wanted []string) ([]T, error) {
	known := lists.Map(all, name)
	for _, one := range wanted {
		if !slices.Contains(known, one) {
			return nil, fmt.Errorf("%q is not one of %s", one, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(one T) bool { return !slices.Contains(wanted, name(one)) }), nil
}

// isolatedVariable marks the second start, and tells it what the first installed.
const isolatedVariable = "NIGHTLAB_BENCH_ISOLATED"

// rerunIsolated starts this program again in a network namespace, where
// no contender can wait on a download or send telemetry.
func rerunIsolated(ctx context.Context, installed map[string]installation) error {
	handover, err := json.Marshal(installed)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"="+string(handover)), os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return cmd.Run()
}

func bringUpLoopback() error {
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
