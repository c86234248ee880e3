package backend

import "testing"

func TestChoose(t *testing.T) {
	t.Setenv("CUASYNC_BACKEND", "emulator")
	c, err := Choose("", nil)
	if err != nil || c.Driver.Name() != "emulator" || c.Fallback != nil {
		t.Fatalf("the setting gives %+v, %v", c, err)
	}
	c, err = Choose("auto", nil)
	if err != nil || (c.Fallback != nil) != (c.Driver.Name() == "emulator") {
		t.Fatalf("auto gives %+v, %v; only a fallback has a reason", c, err)
	}
	if _, err := Choose("cuda", nil); (err != nil) != (c.Fallback != nil) {
		t.Errorf("cuda gives %v, and auto %v", err, c.Fallback)
	}
	t.Setenv("CUASYNC_BACKEND", "gpu")
	for _, name := range []string{"", "gpu"} {
		if _, err := Open(name); err == nil {
			t.Errorf("Open(%q) accepts an unknown back end", name)
		}
	}
}
