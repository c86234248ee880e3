//go:build cgo && linux

package nvidia

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// A process loads one driver, so each scenario runs in a child. What it prints
// after "begin" is compared, and that includes the spy's account of its calls.
type scenario struct {
	name string
	env  string
	run  func(driver.Context)
	want string
}

func say(values ...any) { fmt.Println(values...) }

var launch = driver.Launch{
	Function: 9, Grid: driver.Dim{X: 2, Y: 4, Z: 6}, Block: driver.Dim{X: 32, Y: 3, Z: 1}, SharedBytes: 64,
}

func syncTwice(c driver.Context) { say(c.SynchronizeStream(1), c.SynchronizeStream(1)) }

func connectPeer(c driver.Context) { say(c.(driver.PeerConnector).ConnectPeer(c)) }

const oldCooperative = "a driver before CUDA 11.8 launches cooperatively"

var scenarios = []scenario{
	{"a thread without a context keeps ours", "", syncTwice,
		"cuCtxGetCurrent; cuCtxSetCurrent 7; cuStreamSynchronize; cuCtxGetCurrent; cuStreamSynchronize; <nil> <nil>"},
	{"the host's context is put back, also after a failure", "SPY_HOST_CONTEXT=5 SPY_FAIL=cuCtxSynchronize SPY_CODE=700",
		func(c driver.Context) { say(driver.CodeOf(c.Synchronize())) },
		"cuCtxGetCurrent; cuCtxPushCurrent_v2 7; cuCtxSynchronize; cuCtxPopCurrent_v2 7; CUDA_ERROR_ILLEGAL_ADDRESS"},
	{"nothing is popped after a failed push", "SPY_HOST_CONTEXT=5 SPY_FAIL=cuCtxPushCurrent_v2 SPY_CODE=201",
		func(c driver.Context) { say(driver.CodeOf(c.Synchronize())) },
		"cuCtxGetCurrent; cuCtxPushCurrent_v2 7; CUDA_ERROR_INVALID_CONTEXT"},
	{"a wrapped context is neither left current nor released", "",
		func(driver.Context) {
			c := &context{}
			c.bind.handle = 6
			say(c.Synchronize(), c.Close())
		},
		"cuCtxGetCurrent; cuCtxPushCurrent_v2 6; cuCtxSynchronize; cuCtxPopCurrent_v2 6; <nil> <nil>"},
	{"the primary context is released once", "",
		func(c driver.Context) { say(c.Close(), c.Close()) },
		"cuDevicePrimaryCtxRelease_v2; <nil> <nil>"},
	{"teardown is quiet after the driver has shut down", "SPY_FAIL=cuCtxGetCurrent SPY_CODE=4",
		func(c driver.Context) {
			say(c.UnloadModule(8), c.Free(driver.DeviceMemory, 1), driver.CodeOf(c.Synchronize()))
		},
		"cuCtxGetCurrent; cuCtxGetCurrent; cuCtxGetCurrent; <nil> <nil> CUDA_ERROR_DEINITIALIZED"},
	{"not ready is no failure", "SPY_HOST_CONTEXT=7 SPY_FAIL=cuEventQuery SPY_CODE=600",
		func(c driver.Context) { say(c.QueryEvent(1)) },
		"cuCtxGetCurrent; cuEventQuery; false <nil>"},
	{"a query is made in relaxed mode, and the thread's own mode is put back", "SPY_HOST_CONTEXT=7 SPY_MODES=1",
		func(c driver.Context) { say(c.QueryStream(1)) },
		"cuThreadExchangeStreamCaptureMode 2; cuCtxGetCurrent; cuStreamQuery; cuThreadExchangeStreamCaptureMode 0; true <nil>"},
	{"the host program may have enabled peer access", "SPY_HOST_CONTEXT=7 SPY_PEERS=1 SPY_FAIL=cuCtxEnablePeerAccess SPY_CODE=704",
		connectPeer, "cuDeviceCanAccessPeer; cuCtxGetCurrent; cuCtxEnablePeerAccess; <nil>"},
	{"devices need not be peers", "", connectPeer, "cuDeviceCanAccessPeer; <nil>"},
	{oldCooperative, "SPY_HOST_CONTEXT=7",
		func(c driver.Context) {
			m, _ := c.LoadModule([]byte(".version 7.0\n.target sm_75\n.address_size 64\n.entry k(.param .u8 a) { ret; }"), -1)
			_, _ = c.Function(m, "k")
			say("begin")
			launch.Cooperative, launch.Packed = true, []byte{42}
			say(c.Launch(&launch, 11))
		},
		"cuCtxGetCurrent; cuLaunchCooperativeKernel 9 2,4,6 32,3,1 64 11 42; <nil>"},
	{"a plain launch", "SPY_HOST_CONTEXT=7",
		func(c driver.Context) {
			launch.Packed = []byte("abcdef")[:4]
			say(c.Launch(&launch, 11))
		},
		"cuCtxGetCurrent; packed abcd; cuLaunchKernel 9 2,4,6 32,3,1 64 11; <nil>"},
	{"a cooperative launch of clusters, with no arguments", "SPY_HOST_CONTEXT=7",
		func(c driver.Context) {
			launch.Cooperative, launch.Cluster = true, driver.Dim{X: 1, Y: 2, Z: 3}
			say(c.Launch(&launch, 11))
		},
		"cuCtxGetCurrent; attribute 2 1,0,0; attribute 4 1,2,3; attribute 5 1,0,0; cuLaunchKernelEx 9 2,4,6 32,3,1 64 11; <nil>"},
	{"the compiler's log is the error", "SPY_HOST_CONTEXT=7 SPY_FAIL=cuModuleLoadDataEx SPY_CODE=218",
		func(c driver.Context) { say(c.LoadModule([]byte("abcdef")[:3], 2)) },
		"cuCtxGetCurrent; level 2; cuModuleLoadDataEx 3; 0 line 3; error: bad (CUDA_ERROR_INVALID_PTX)"},
	{"an old driver's parameters come from the image", "SPY_HOST_CONTEXT=7",
		func(c driver.Context) {
			m, _ := c.LoadModule([]byte(signatures), -1)
			f, _ := c.Function(m, "mixed")
			say("begin")
			info, err := c.FunctionInfo(f)
			say(info.Params, err)
			launch.Packed = []byte{0: 1, 8: 2, 83: 0}
			say(c.Launch(&launch, 11))
		},
		fmt.Sprint("cuCtxGetCurrent; cuFuncGetAttribute; cuCtxGetCurrent; cuFuncGetAttribute; ", wantParams["mixed"], " <nil>; ",
			"cuCtxGetCurrent; pointers to 1, 2; cuLaunchKernel 9 2,4,6 32,3,1 64 11; <nil>")},
}

// TestMain runs the child: it classifies Open's result, then plays a scenario.
func TestMain(m *testing.M) {
	name, isChild := os.LookupEnv("SPY_SCENARIO")
	if !isChild {
		os.Exit(m.Run())
	}
	runtime.LockOSThread()
	d, err := Open()
	if err != nil {
		say("begin")
		say(errors.Is(err, ErrNoDriver), errors.Is(err, ErrNoDevice), err)
		return
	}
	c, err := d.Open(0)
	if err != nil {
		panic(err)
	}
	say("begin")
	for _, s := range scenarios {
		if s.name == name {
			s.run(c)
		}
	}
}

func play(t *testing.T, driverDir, name, env string) string {
	t.Helper()
	child := testenv.Exec(t, os.Args[0])
	child.Env = append(strings.Fields(env), "SPY_SCENARIO="+name, "LD_LIBRARY_PATH="+driverDir, "GORACE=atexit_sleep_ms=0")
	out, err := child.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	parts := strings.Split(string(out), "begin\n")
	return strings.ReplaceAll(strings.TrimSpace(parts[len(parts)-1]), "\n", "; ")
}

// shell runs a script that leaves a libcuda.so.1 in a new folder.
func shell(t *testing.T, script string) string {
	t.Helper()
	testenv.Program(t, "gcc")
	spy, err := filepath.Abs("testdata/spy.c")
	if err != nil {
		t.Fatal(err)
	}
	sh := exec.Command("sh", "-ec", script, "sh", spy)
	sh.Dir = t.TempDir()
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return sh.Dir
}

const buildSpy = `gcc -fPIC -c -DSPY_DEFAULTS "$1" -o defaults.o; gcc -fPIC -shared "$1" defaults.o -o libcuda.so.1`

func TestDriverCalls(t *testing.T) {
	spy := shell(t, buildSpy)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			spy := spy
			if s.name == oldCooperative {
				spy = shell(t, buildSpy+`; echo '{ local: cuLaunchKernelEx; };' >old.map
					gcc -fPIC -shared "$1" defaults.o -Wl,--version-script=old.map -o libcuda.so.1`)
			}
			if got := play(t, spy, s.name, s.env); got != s.want {
				t.Errorf("\n got %s\nwant %s", got, s.want)
			}
		})
	}
}

func TestOpenTellsAbsentFromBroken(t *testing.T) {
	spy := shell(t, buildSpy)
	const noDriver, noDevice, broken = "true false ", "false true ", "false false "
	const onlyInit = `echo 'int cuInit(){return 0;} int cuDriverGetVersion(int *v){*v=10020;return 0;}' >a.c; `
	for _, c := range []struct{ name, dir, env, kind, text string }{
		{"no device", spy, "SPY_FAIL=cuInit SPY_CODE=100", noDevice, "CUDA_ERROR_NO_DEVICE"},
		{"stub", spy, "SPY_FAIL=cuInit SPY_CODE=34", noDriver, "stub"},
		{"mismatch", spy, "SPY_FAIL=cuInit SPY_CODE=803", broken, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
		{"not a library", shell(t, "echo text >libcuda.so.1"), "", broken, "libcuda.so.1"},
		{"too old", shell(t, onlyInit+"gcc -shared a.c -o libcuda.so.1"), "", broken, "(CUDA 10.2) lacks cuDeviceGetCount"},
		{"missing dependency", shell(t, onlyInit+"gcc -shared a.c -o libgone.so;"+
			"gcc -shared a.c -Wl,--no-as-needed -L. -lgone -o libcuda.so.1; rm libgone.so"), "", broken, "libgone.so"},
	} {
		if got := play(t, c.dir, "", c.env); !strings.HasPrefix(got, c.kind) || !strings.Contains(got, c.text) {
			t.Errorf("%s: got %q, want %q and %q", c.name, got, c.kind, c.text)
		}
	}
}

func TestOpenWithoutADriver(t *testing.T) {
	if cache, _ := exec.Command("/sbin/ldconfig", "-p").Output(); strings.Contains(string(cache), "libcuda.so.1") {
		t.Skip("this machine has an NVIDIA driver")
	}
	if got := play(t, t.TempDir(), "", ""); !strings.HasPrefix(got, "true false") {
		t.Errorf("got %q, want ErrNoDriver", got)
	}
}
