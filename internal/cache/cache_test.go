package cache

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func open(t *testing.T, limit int64) Cache {
	t.Setenv("CUASYNC_CACHE", t.TempDir())
	return Open("test", limit)
}

func TestEntryComesBack(t *testing.T) {
	c := open(t, 100)
	c.Put(NewKey("a", "b"), []byte("data"))
	if data, ok := c.Get(NewKey("a", "b")); !ok || string(data) != "data" {
		t.Errorf("got %q, %v", data, ok)
	}
	if _, ok := c.Get(NewKey("ab", "")); ok {
		t.Error("other parts found the entry")
	}
}

func TestDamageIsAMiss(t *testing.T) {
	c, key := open(t, 100), NewKey()
	c.Put(key, []byte("data"))
	path := filepath.Join(c.folder, key.String())
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, damaged := range [][]byte{nil, whole[:len(whole)-1], append([]byte("D"), whole[1:]...)} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if data, ok := c.Get(key); ok {
			t.Errorf("%q gave %q", damaged, data)
		}
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := open(t, 70)
	for i, name := range []string{"used", "idle"} {
		c.Put(NewKey(name), make([]byte, 30))
		if err := os.Chtimes(filepath.Join(c.folder, NewKey(name).String()), time.Time{}, time.Unix(int64(i+1), 0)); err != nil {
			t.Fatal(err)
		}
	}
	c.Get(NewKey("used"))
	c.Put(NewKey("new"), make([]byte, 30))
	c.Put(NewKey("huge"), make([]byte, 71))
	for name, want := range map[string]bool{"used": true, "idle": false, "new": true, "huge": false} {
		if _, ok := c.Get(NewKey(name)); ok != want {
			t.Errorf("%s: kept is %v", name, ok)
		}
	}
}

func TestOffOrUnwritable(t *testing.T) {
	for _, root := range []string{"off", os.DevNull} {
		t.Setenv("CUASYNC_CACHE", root)
		c := Open("test", 100)
		c.Put(NewKey(), []byte("data"))
		if _, ok := c.Get(NewKey()); ok {
			t.Errorf("%s kept an entry", root)
		}
	}
}
