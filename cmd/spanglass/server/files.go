package server

import "syscall"

// mostIdleConnections leaves a third of the files that the process may open to clients and to calls in flight.
// Each connection takes about 40 KiB, so there are never more than fit in 50 MiB.
func mostIdleConnections() int {
	const usualLimit, most = 1024, 1200
	limit := syscall.Rlimit{Cur: usualLimit}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for a resource that does not exist
	return int(min(limit.Cur/3*2, most))                 //nolint:gosec // bounded
}
