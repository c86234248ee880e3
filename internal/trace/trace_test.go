package trace

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestFileIsWholeAfterEveryEventAndKeepsNamesAsText(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a trace.json")
	w := create(file)
	for i, name := range []string{"plain", `"},{"ph":"X`, "new\nline ]", "größe <b>"} {
		w.write(event{Phase: "X", Name: name})
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var events []struct{ Name string }
		if err := json.Unmarshal(text, &events); err != nil || len(events) != i+2 || events[i+1].Name != name {
			t.Fatalf("after %q: %v\n%s", name, err, text)
		}
	}
}
