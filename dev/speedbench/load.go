package speedbench

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// clients is how many calls are in flight when a server is driven flat out.
const clients = 16

// endpoint is an MCP URL, and the tokens that take turns at it.
type endpoint struct {
	client *http.Client
	url    string
	tokens []string
	turn   *atomic.Uint64
}

func newEndpoint(url string, tokens ...string) endpoint {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: time.Minute}
	return endpoint{client: client, url: url, tokens: tokens, turn: new(atomic.Uint64)}
}

// send makes one call, and fails unless its answer holds the proof.
func (e endpoint) send(ctx context.Context, c call, reply *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(c.body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if len(e.tokens) > 0 {
		request.Header.Set("Authorization", "Bearer "+e.tokens[e.turn.Add(1)%uint64(len(e.tokens))])
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply.Reset()
	if _, err := reply.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || !bytes.Contains(reply.Bytes(), c.proof) {
		return fmt.Errorf("%s answered HTTP %d without %q: %.400s", e.url, response.StatusCode, c.proof, reply)
	}
	return nil
}

// drive makes a number of calls as fast as they are answered.
func (e endpoint) drive(ctx context.Context, c call, calls int) error {
	group, ctx := errgroup.WithContext(ctx)
	var sent atomic.Int64
	for range clients {
		group.Go(func() (err error) {
			var reply bytes.Buffer
			for err == nil && sent.Add(1) <= int64(calls) {
				err = e.send(ctx, c, &reply)
			}
			return err
		})
	}
	return group.Wait()
}

// pace sends the calls in turn at a steady rate, without waiting for answers, and returns the latencies in order of size.
func (e endpoint) pace(ctx context.Context, perSecond int, length time.Duration, calls ...call) ([]time.Duration, error) {
	const mostInFlight = 256
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostInFlight)
	latencies := make([]time.Duration, int(length.Seconds()*float64(perSecond)))
	began := time.Now()
	for n := 0; n < len(latencies) && ctx.Err() == nil; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / time.Duration(perSecond))))
		sent := time.Now()
		group.Go(func() error {
			err := e.send(ctx, calls[n%len(calls)], new(bytes.Buffer))
			latencies[n] = time.Since(sent)
			return err
		})
	}
	err := group.Wait()
	slices.Sort(latencies)
	return latencies, err
}
