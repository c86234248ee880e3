module github.com/cuasync/cuasync

go 1.26.0

require (
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	github.com/klauspost/compress v1.20.5
	github.com/pierrec/lz4/v4 v4.1.34
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.50.0
)

require (
	codeberg.org/sbinet/npyio v0.14.0
	github.com/spf13/pflag v1.1.0
	golang.org/x/text v0.45.0
)

require (
	github.com/nlpodyssey/gopickle v0.3.0 // indirect
	gonum.org/v1/gonum v0.17.0 // indirect
)

// Only code behind the build tag gorgonia uses these.
require (
	github.com/google/uuid v1.1.1 // indirect
	github.com/pkg/errors v0.9.1 // indirect
	gorgonia.org/cu v0.9.6
)
