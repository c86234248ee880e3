// Package cache keeps compiled code on disk between runs.
//
// A cache is disposable. An entry that is missing, damaged or cannot be written is
// simply made again, so nothing here returns an error. Any number of goroutines and
// processes may share a cache: an entry is one file, which is renamed into place
// when it is whole and carries a checksum.
package cache

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Cache is a folder of entries. The zero value keeps nothing.
type Cache struct {
	folder string
	limit  int64
}

// Open returns the named cache, which holds at most limit bytes. It lies under
// $CUASYNC_CACHE, or else under cuasync in the user's cache folder. With
// CUASYNC_CACHE=off it keeps nothing.
func Open(name string, limit int64) Cache {
	root := os.Getenv("CUASYNC_CACHE")
	if user, err := os.UserCacheDir(); root == "" && err == nil {
		root = filepath.Join(user, "cuasync")
	}
	if root == "" || root == "off" {
		return Cache{}
	}
	return Cache{filepath.Join(root, name), limit}
}

// Get returns what was put under the key, if it is still there and intact.
func (c Cache) Get(key Key) ([]byte, bool) {
	if c.folder == "" {
		return nil, false
	}
	path := filepath.Join(c.folder, key.String())
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) < crc32.Size {
		return nil, false
	}
	data, sum := entry[:len(entry)-crc32.Size], entry[len(entry)-crc32.Size:]
	if !bytes.Equal(sum, checksum(key, data)) {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // the least recently used go first
	return data, true
}

// Put stores data under the key, and removes the oldest entries that no longer fit.
func (c Cache) Put(key Key, data []byte) {
	if c.folder == "" || int64(len(data)+crc32.Size) > c.limit || os.MkdirAll(c.folder, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(c.folder, key.String()+".")
	if err != nil {
		return
	}
	_, err = file.Write(slices.Concat(data, checksum(key, data)))
	if file.Close() != nil || err != nil || os.Rename(file.Name(), filepath.Join(c.folder, key.String())) != nil {
		_ = os.Remove(file.Name())
		return
	}
	c.trim()
}

// checksum covers the key too, so that an entry under a wrong name is not used.
func checksum(key Key, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE(key[:]), crc32.IEEETable, data))
}

// maxEntries bounds the files that each Put looks at.
const maxEntries = 1000

// trim removes the least recently used entries past the limits. Files that a killed
// writer left count as entries; files that this package did not name stay.
func (c Cache) trim() {
	entries, _ := os.ReadDir(c.folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && startsWithKey(entry.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, file := range files {
		if total += file.Size(); total > c.limit || i >= maxEntries {
			_ = os.Remove(filepath.Join(c.folder, file.Name()))
		}
	}
}
