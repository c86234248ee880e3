package process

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

var reportHooks Hooks[func(w io.Writer, leaks bool)]

// OnReport has f add lines to each report: on what is being waited for, or at
// exit on what has leaked.
func OnReport(f func(w io.Writer, leaks bool)) {
	reportHooks.Add(f)
	reportsLeaks()
	listenForReports()
}

// Report returns the lines on what is being waited for, or on what has leaked.
func Report(leaks bool) string {
	var text strings.Builder
	for _, f := range reportHooks.All() {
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
			Say("waiting for:\n" + Report(false))
		}
	}()
})

var reportsLeaks = sync.OnceValue(func() bool {
	choice, err := settings.Choice("CUASYNC_LEAKS", "ignore", "report")
	if err != nil {
		Fatal(err)
	}
	return choice == "report"
})

// ReportLeaks prints what has leaked, if CUASYNC_LEAKS asks for that.
func ReportLeaks() {
	if reportsLeaks() {
		Say("leaked at exit:\n" + Report(true))
	}
}
