package main

import (
	"fmt"
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	labDir         string
	temporal       string
	name           nameFlag // empty unless --name was given
	verbose        bool
	began          bool // the command line was understood
}

// say tells the user something on standard error.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, safetext.Terminal(fmt.Sprintf(format, args...)))
}

// print writes a line of results to standard output.
func (a *app) print(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, safetext.Terminal(fmt.Sprintf(format, args...)))
	return err
}

func (a *app) logger() *zap.Logger {
	encoding := zap.NewDevelopmentEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout("15:04:05")
	return a.loggerWith(zapcore.NewConsoleEncoder(encoding))
}

func (a *app) loggerWith(encoder zapcore.Encoder) *zap.Logger {
	level := zap.InfoLevel
	if a.verbose {
		level = zap.DebugLevel
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(a.stderr)), level))
}
