// Package plain says which Go types can be copied as bytes to memory that the
// garbage collector does not see, such as a device's or C's.
package plain

import (
	"reflect"
	"sync"

	"github.com/cuasync/cuasync/internal/driver"
)

// checked maps each reflect.Type seen so far to whether it is plain.
var checked sync.Map

// Check accepts numbers, and arrays and structs of them that are not empty.
func Check[T any]() error {
	t := reflect.TypeFor[T]()
	ok, seen := checked.Load(t)
	if !seen {
		ok = t.Size() > 0 && holdsOnlyNumbers(t)
		checked.Store(t, ok)
	}
	if !ok.(bool) {
		return driver.ErrInvalidValue.Errorf("%v cannot be copied as bytes: it is empty or holds Go pointers", t)
	}
	return nil
}

func holdsOnlyNumbers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsOnlyNumbers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !holdsOnlyNumbers(field.Type) {
				return false
			}
		}
		return true
	default:
		return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128
	}
}
