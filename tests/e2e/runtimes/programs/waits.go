// Waits in system calls for 0.6, 0.3 and 0.1 s, and exits with 3.
package main

import "syscall"

// It is inlined.
func nap(milliseconds int64) {
	syscall.Nanosleep(&syscall.Timespec{Nsec: milliseconds * 1e6}, nil) // nap
}

type reader struct{ milliseconds int64 }

//go:noinline
func (r *reader) sixty() {
	nap(r.milliseconds) // sixty
}

//go:noinline
func thirty() {
	nap(300)
}

//go:noinline
func ten() {
	nap(100)
}

func main() {
	(&reader{600}).sixty()
	thirty()
	ten()
	syscall.Write(1, []byte("done\n"))
	syscall.Exit(3)
}
