package cuda_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTraceHasAnArrowFromTheDeviceToEachKindOfWaiter(t *testing.T) {
	for _, example := range []string{"ExampleEvent_Since", "ExampleEvent_OnReady", "ExampleStream_Fork"} {
		path := filepath.Join(t.TempDir(), "trace.json")
		child := exec.Command(os.Args[0], "-test.run=^"+example+"$")
		child.Env = append(os.Environ(), "CUASYNC_TRACE="+path, "GORACE=atexit_sleep_ms=0")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		var events []struct {
			Ph      string
			Tid, ID int
			Args    struct{ Name string }
		}
		if err := json.Unmarshal(must(os.ReadFile(path)), &events); err != nil {
			t.Fatal(err)
		}
		rows, starts, found := map[int]string{}, map[int]int{}, false
		for _, e := range events {
			switch e.Ph {
			case "M":
				rows[e.Tid] = e.Args.Name
			case "s":
				starts[e.ID] = e.Tid
			}
		}
		for _, e := range events {
			found = found || e.Ph == "f" && rows[starts[e.ID]] == "device 0 stream 1" && rows[e.Tid] == "goroutines"
		}
		if !found {
			t.Errorf("%s has no arrow from its stream to a goroutine", example)
		}
	}
}
