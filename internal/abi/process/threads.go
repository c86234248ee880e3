package process

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// OthersSleepThrough reports whether the program has no other thread that could ever act: each
// sleeps on a futex with no timeout, which only another of its threads could end, and still
// does after finish. Threads of Go and of the CUDA driver only need to be idle, so finish must
// wait for the work that they act for. The answer is false wherever /proc cannot tell.
func OthersSleepThrough(finish func()) bool {
	mask := goSignalMask()
	// Threads could take turns to sleep during one look. Not so if none has switched by the next.
	first, ok := sleepers(mask)
	if !ok {
		return false
	}
	finish()
	runtime.Gosched() // A thread may be asleep because its goroutine waits for a processor.
	second, ok := sleepers(mask)
	return ok && maps.Equal(first, second)
}

// goSignalMask is how Go's threads are known: they block all signals but those that Go needs.
func goSignalMask() string {
	mask := make(chan string)
	go func() { mask <- status("thread-self")["SigBlk"] }() // This runs on a thread of Go's.
	return <-mask
}

// sleepers returns how often each of the program's other threads has gone to sleep.
func sleepers(goMask string) (switches map[string]string, allAsleep bool) {
	threads, err := os.ReadDir("/proc/self/task")
	switches = map[string]string{}
	for _, entry := range threads {
		if entry.Name() == strconv.Itoa(unix.Gettid()) {
			continue
		}
		thread := "self/task/" + entry.Name()
		s := status(thread)
		switch {
		case strings.HasPrefix(s["State"], "Z"): // a main thread that called pthread_exit
		case !strings.HasPrefix(s["State"], "S"):
			return nil, false
		case s["SigBlk"] == goMask || isDriverThread(s["Name"]):
		case sleepsForGood(thread):
			switches[thread] = s["voluntary_ctxt_switches"]
		default:
			return nil, false
		}
	}
	return switches, err == nil
}

// NVIDIA's driver names its threads like cuda-EvtHandlr and cuda00001400006.
func isDriverThread(name string) bool {
	return strings.HasPrefix(name, "cuda-EvtH") || strings.HasPrefix(name, "cuda0")
}

// Asleep reports whether a thread of the process is blocked in the system.
func Asleep(id int) bool {
	return strings.HasPrefix(status("self/task/" + strconv.Itoa(id))["State"], "S")
}

// status is empty for a thread that has ended.
func status(thread string) map[string]string {
	text, _ := os.ReadFile("/proc/" + thread + "/status")
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		fields[key] = strings.TrimSpace(value)
	}
	return fields
}

// futexPrivate marks a futex that no other process can wake.
const futexPrivate = 128

func sleepsForGood(thread string) bool {
	text, _ := os.ReadFile("/proc/" + thread + "/syscall")
	var call, address, operation, value, timeout uint64
	_, err := fmt.Sscanf(string(text), "%d %v %v %v %v", &call, &address, &operation, &value, &timeout)
	return err == nil && call == unix.SYS_FUTEX && operation&futexPrivate != 0 && timeout == 0
}

// AddressSpace returns how many bytes the process has mapped, or 0 if /proc cannot tell.
func AddressSpace() uint64 {
	kibibytes, _ := strconv.ParseUint(strings.TrimSuffix(status("self")["VmSize"], " kB"), 10, 64)
	return kibibytes << 10
}
