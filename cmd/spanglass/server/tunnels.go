package server

import (
	"example.com/spanglass/internal/observe"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/tunnel"
	"example.com/spanglass/tenancy/tunnel/hub"
)

func hostTunnels(config Config, queue *audit.Queue, metrics *observe.Metrics) *hub.Host {
	dialler := hub.New(tunnel.NewStore(config.DB), config.Keys, config.Log)
	count := metrics.Counter("spanglass_tunnel_dials_total", "Connections to backends asked of tunnels.", "route", "outcome")
	dialler.Dialled = func(route, outcome string) { count(route, outcome) }
	host := hub.NewHost(dialler, tunnel.NewVerifier(config.DB), queue, config.Advertise)
	metrics.Gauge("spanglass_tunnel_connections", "Tunnel clients' connections to this replica.", func() float64 {
		connections, _ := host.Load()
		return float64(connections)
	})
	metrics.Gauge("spanglass_tunnel_streams", "Connections to backends inside those.", func() float64 {
		_, streams := host.Load()
		return float64(streams)
	})
	return host
}
