package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// The steps of stopping, which must add up to well under the 25 seconds that the manual promises.
const (
	defaultDrainTimeout = 10 * time.Second
	// After the drain, calls that were cut off get this long to answer with an error and leave their audit entry.
	cutOffTimeout = 2 * time.Second
	flushTimeout  = 8 * time.Second
)

// Serve answers on public, and on ops unless that is nil, until ctx ends. It then stops accepting,
// lets the calls in flight finish, and writes the rest of the audit log. Each of those steps has a
// deadline. Work that Postgres keeps waiting past it is left behind, and ends when the database is
// closed.
func (s *Server) Serve(ctx context.Context, public, ops net.Listener) error {
	// None of what follows may end with ctx: it has to outlast the drain.
	lasting := context.WithoutCancel(ctx)
	calls, cutOff := context.WithCancel(lasting)
	defer cutOff()
	listen := func(ctx context.Context) { s.config.DB.Listen(ctx, s.config.Log) }
	writers := startLoops(lasting, listen, s.audit.Run, s.uses.Run, s.tunnels.Run)
	jobs := startLoops(lasting, s.jobs.Run)

	failures := make(chan error, 2)
	publicServer, opsServer := s.httpServer(calls, s.public), s.httpServer(calls, s.ops)
	publicServer.Addr = public.Addr().String() // a tunnel's lease is worked out from it
	go func() { failures <- publicServer.Serve(public) }()
	if ops != nil {
		go func() { failures <- opsServer.Serve(ops) }()
	}
	var failure error
	select {
	case <-ctx.Done():
	case failure = <-failures:
	}

	s.draining.Store(true)
	s.config.Log.Info("draining")
	s.tunnels.Drain()
	time.Sleep(s.config.DrainDelay)

	// Jobs make calls too, so they must end before the last of the audit log is written.
	draining, stopDraining := context.WithTimeout(lasting, s.config.DrainTimeout+cutOffTimeout)
	defer stopDraining()
	jobs.stop()
	s.drain(draining, publicServer, cutOff)
	if !jobs.wait(draining) {
		s.config.Log.Warn("the background jobs did not stop in time")
	}
	// Shutdown ignores WebSockets. They carry this replica's calls until here, and may still carry others'.
	s.tunnels.Stop(draining)

	flushing, stopFlushing := context.WithTimeout(lasting, flushTimeout)
	defer stopFlushing()
	writers.stop()
	failure = errors.Join(failure, s.audit.Flush(flushing))
	writers.wait(flushing)
	return errors.Join(failure, opsServer.Close())
}

func (s *Server) drain(ctx context.Context, server *http.Server, cutOff func()) {
	timer := time.AfterFunc(s.config.DrainTimeout, func() {
		s.config.Log.Warn("cancelling the calls that are still running")
		cutOff()
	})
	defer timer.Stop()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}

func (s *Server) httpServer(calls context.Context, handler http.Handler) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Closing an idle connection races with the next request on it, so clients are told to leave beforehand.
			if s.draining.Load() {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return calls },
		ReadHeaderTimeout: 15 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
}
