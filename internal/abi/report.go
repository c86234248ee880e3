package abi

// #cgo LDFLAGS: -ldl
// #include "report.h"
import "C"

import (
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/cuasync/cuasync/internal/settings"
)

var reportHooks hooks[func(w io.Writer, leaks bool)]

// onReport has f add lines to each report: on what is being waited for, or at
// exit on what has leaked.
func onReport(f func(w io.Writer, leaks bool)) {
	reportHooks.add(f)
	reportsLeaks()
	listenForReports()
}

func report(leaks bool) string {
	var text strings.Builder
	for _, f := range reportHooks.all() {
		f(&text, leaks)
	}
	if text.Len() == 0 {
		return "  nothing"
	}
	return strings.TrimSuffix(text.String(), "\n")
}

var listenForReports = sync.OnceFunc(func() {
	if !C.report_signal_is_free() {
		return
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		for range asked {
			say("waiting for:\n" + report(false))
		}
	}()
})

var reportsLeaks = sync.OnceValue(func() bool {
	choice, err := settings.Choice("CUASYNC_LEAKS", "ignore", "report")
	if err != nil {
		fatal(err)
	}
	return choice == "report"
})

func reportLeaks() {
	if reportsLeaks() {
		say("leaked at exit:\n" + report(true))
	}
}
