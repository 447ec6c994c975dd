package egress

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
)

// Pool bounds the connections that all clients keep open between requests. No two datasources share
// a connection, and each costs two goroutines and their buffers, so with thousands of organisations
// they would be most of the server's memory. The clients that were used longest ago lose theirs.
type Pool struct {
	most int

	mu sync.Mutex
	// order holds a *warmClient for each of byClient, the one used last in front.
	order    list.List
	byClient map[*connections]*list.Element
	open     int
}

type warmClient struct {
	client    *connections
	transport *http.Transport
	// open counts its connections, until it is cooled.
	open   int
	cooled bool
}

// NewPool returns a pool of at most so many clients and connections. Those with a request in flight
// can exceed that until it ends.
func NewPool(most int) *Pool {
	return &Pool{most: most, byClient: map[*connections]*list.Element{}}
}

func (p *Pool) transportOf(client *connections) *http.Transport {
	p.mu.Lock()
	if place, isWarm := p.byClient[client]; isWarm {
		p.order.MoveToFront(place)
		p.mu.Unlock()
		return place.Value.(*warmClient).transport
	}
	warm := &warmClient{client: client}
	warm.transport = client.newTransport(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := client.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if carried, ok := conn.(Carried); ok {
			carried.OnShed(func() { p.retire(warm) })
		}
		p.count(warm, 1)
		p.trim()
		return &countedConn{Conn: conn, closed: sync.OnceFunc(func() { p.count(warm, -1) })}, nil
	})
	p.byClient[client] = p.order.PushFront(warm)
	p.mu.Unlock()
	p.trim()
	return warm.transport
}

func (p *Pool) count(warm *warmClient, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !warm.cooled {
		warm.open += change
		p.open += change
	}
}

// trim cools clients until the rest are within the bound. The one in use stays.
func (p *Pool) trim() {
	for {
		p.mu.Lock()
		isWithin := p.order.Len() <= 1 || max(p.order.Len(), p.open) <= p.most
		oldest := p.order.Back()
		p.mu.Unlock()
		if isWithin {
			return
		}
		p.cool(oldest.Value.(*warmClient).client)
	}
}

// cool closes a client's idle connections. Its next request starts with a new transport.
func (p *Pool) cool(client *connections) {
	p.mu.Lock()
	place, isWarm := p.byClient[client]
	p.mu.Unlock()
	if isWarm {
		p.retire(place.Value.(*warmClient))
	}
}

// retire gives a transport no more requests, and closes those of its connections that are idle.
func (p *Pool) retire(warm *warmClient) {
	p.mu.Lock()
	if !warm.cooled {
		p.order.Remove(p.byClient[warm.client])
		delete(p.byClient, warm.client)
		warm.cooled = true
		p.open -= warm.open
	}
	p.mu.Unlock()
	warm.transport.CloseIdleConnections()
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c *countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}
