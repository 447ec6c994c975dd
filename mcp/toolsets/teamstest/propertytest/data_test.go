package propertytest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/spanglass/dev/demo"
)

// secret is in all of the others' data, and in none of the team's.
const secret = "zebra"

var (
	ownPlaces = []labels{
		{"namespace": "pay", "cluster": "eu", "owner": "pay"},
		{"namespace": "pay.eu", "cluster": "eu", "owner": "pay"},
	}
	// Each of these would get past some careless guard.
	otherPlaces = []labels{
		{"namespace": "payxeu", "cluster": "eu", "owner": "payroll"},
		{"namespace": "payroll", "cluster": "eu", "owner": "repay"},
		{"namespace": "pay", "cluster": "us", "owner": "PAY"},
		{"namespace": "eu", "cluster": "pay", "region": "pay"},
		{},
	}
)

func with(base labels, pairs ...string) labels {
	all := maps.Clone(base)
	for i := 0; i+1 < len(pairs); i += 2 {
		all[pairs[i]] = pairs[i+1]
	}
	return all
}

func randomFrom(seed, stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(seed), uint64(stream))) //nolint:gosec // The data and the queries must repeat.
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// plant writes the team's data, which is the same whether or not the others' is written too.
func plant(ctx context.Context, now time.Time, w demo.Writers, others bool) error {
	var series []demo.Series
	var streams []demo.Stream
	places := ownPlaces
	if others {
		places = append(places[:len(places):len(places)], otherPlaces...)
	}
	for n, place := range places {
		isOwn := n < len(ownPlaces)
		if !isOwn {
			place = with(place, secret+"_label", secret)
		}
		series = append(series, seriesOf(now, n, place, isOwn)...)
		streams = append(streams, streamsOf(now, n, place, isOwn)...)
	}
	return errors.Join(w.Prometheus.Write(ctx, series), w.Loki.Push(ctx, streams), w.Tempo.Write(ctx, spansOf(now, others)))
}

// seriesOf has whole values that differ between series, so that neither sums nor topk depend on order.
func seriesOf(now time.Time, n int, place labels, isOwn bool) (all []demo.Series) {
	add := func(name string, own labels, perMinute int) {
		one, start := demo.Series{Name: name, Labels: own}, 1000*n+37*len(all)
		for minute := range 31 {
			at := now.Add(time.Duration(minute-30) * time.Minute)
			one.Samples = append(one.Samples, demo.Sample{Time: at, Value: float64(start + minute*perMinute*(1+len(all)+20*n))})
		}
		all = append(all, one)
	}
	jobs := []string{"api", "db"}
	if !isOwn {
		jobs = append(jobs, secret)
		add(secret+"_total", place, 60)
	}
	for _, job := range jobs {
		target := with(place, "job", job, "instance", fmt.Sprint("i", n%2))
		add("calls_total", with(target, "code", "200"), 60)
		add("calls_total", with(target, "code", "500"), 60)
		add("depth", target, 1)
		add("target_info", target, 0)
	}
	return all
}

func streamsOf(now time.Time, n int, place labels, isOwn bool) (all []demo.Stream) {
	random, apps := randomFrom(1, n), []string{"api", "db"}
	word, metadata := "cat", labels{"user": "ann"}
	if !isOwn {
		apps, word = append(apps, secret), secret
		metadata = labels{"user": secret}
		if place["namespace"] == "" {
			metadata = with(ownPlaces[0], "user", secret)
		}
	}
	for a, app := range apps {
		stream := demo.Stream{Labels: with(place, "app", app)}
		for i := range 4 + a + 2*n {
			at := now.Add(-20*time.Minute + time.Duration(i)*53*time.Second + time.Duration(10*n+a+1)*time.Millisecond)
			level, took := pick(random, "info", "error"), 100*n+20*a+i
			line := fmt.Sprintf(`level=%s took=%d word=%s namespace=pay owner=pay msg="a {brace} # and // more"`, level, took, word)
			if app == "db" {
				line = fmt.Sprintf(`{"level":%q,"took":%d,"word":%q,"owner":"pay"}`, level, took, word)
			}
			stream.Entries = append(stream.Entries, demo.Entry{Time: at, Line: line, Metadata: metadata})
		}
		all = append(all, stream)
	}
	return all
}

const randomTraces = 24

func traceID(n int) string { return fmt.Sprintf("a%031x", n) }

// These traces are older than the random ones, and are not among the team's data alone.
var crossingTrace, othersTrace = traceID(1001), traceID(1002)

// spansOf gives the others whole traces, and branches of the team's. So without them the team's
// spans still hang from their roots, as structural operators need.
func spansOf(now time.Time, others bool) (all []demo.Span) {
	random := randomFrom(2, 2)
	for n := range randomTraces {
		var spans []demo.Span
		var owns []bool
		for i := range 2 + random.IntN(5) {
			parent, isOwn := -1, n%4 != 0
			if i > 0 {
				parent = random.IntN(i)
				isOwn = owns[parent] && random.IntN(3) > 0
			}
			span := randomSpan(random, isOwn)
			span.TraceID, span.SpanID = traceID(n), fmt.Sprintf("b%013x%02x", n, i)
			span.Start = now.Add(-20*time.Minute + time.Duration(n)*37*time.Second + time.Duration(i+1)*time.Millisecond)
			if parent >= 0 {
				span.ParentID = spans[parent].SpanID
			}
			if spans, owns = append(spans, span), append(owns, isOwn); isOwn || others {
				all = append(all, span)
			}
		}
	}
	if others {
		all = slices.Concat(all, crossing(now, random), queued(now))
	}
	return all
}

const queuedTraces = 30

// queued has the others send a message every 12 seconds, six hours ago. The team consumes a few
// early ones ten minutes late, and the last two at one instant.
func queued(now time.Time) (all []demo.Span) {
	for n := range queuedTraces {
		sent := demo.Span{
			TraceID: traceID(2000 + n), SpanID: fmt.Sprintf("e%015x", 2*n), Service: secret, Name: "send",
			Start: now.Add(-6*time.Hour + time.Duration(n)*12*time.Second), Duration: time.Millisecond,
		}
		consumed := sent
		consumed.SpanID, consumed.ParentID = fmt.Sprintf("e%015x", 2*n+1), sent.SpanID
		consumed.Service, consumed.Name, consumed.Resource = "consumer", "process", demo.Attrs{"owner": "pay"}
		switch consumed.Start = sent.Start.Add(20 * time.Millisecond); {
		case n%5 == 0 && n < 15:
			consumed.Start = consumed.Start.Add(10 * time.Minute)
		case n == queuedTraces-2:
			consumed.Start = consumed.Start.Add(12 * time.Second)
		}
		all = append(all, sent, consumed)
	}
	return all
}

// crossing has a request that goes from the others to the team, out, and in again.
func crossing(now time.Time, random *rand.Rand) (all []demo.Span) {
	for i, isOwn := range []bool{false, true, false, true} {
		span := randomSpan(random, isOwn)
		span.TraceID, span.SpanID, span.Status = crossingTrace, fmt.Sprintf("c%015x", i+1), ""
		if span.Start = now.Add(-3*time.Hour + time.Duration(i)*time.Second); i > 0 {
			span.ParentID = all[i-1].SpanID
		}
		if span.Duration = time.Duration(8-2*i) * time.Second; isOwn {
			span.Service, span.Name = "inner", fmt.Sprint("step ", i)
		}
		all = append(all, span)
	}
	lone := randomSpan(random, false)
	lone.TraceID, lone.SpanID, lone.Start = othersTrace, "d000000000000001", all[0].Start
	return append(all, lone)
}

func randomSpan(random *rand.Rand, isOwn bool) demo.Span {
	span := demo.Span{
		Service: pick(random, "api", "db"), Name: pick(random, "get", "put"), Kind: pick(random, demo.Server, demo.Client),
		Status: pick(random, "", "", demo.StatusError), Duration: time.Duration(1+random.IntN(900)) * time.Millisecond,
		Attrs:    demo.Attrs{"size": random.IntN(4), "word": pick(random, "cat", "dog"), "odd {name}": "x"},
		Resource: demo.Attrs{"region": pick(random, "north", "south")},
	}
	place := pick(random, ownPlaces...)
	if random.IntN(2) == 0 {
		span.Attrs["flag"] = random.IntN(2) == 0
	}
	if !isOwn {
		place = pick(random, otherPlaces...)
		span.Service, span.Name = pick(random, span.Service, secret), pick(random, span.Name, secret)
		span.Attrs[secret], span.Attrs["word"] = secret, pick(random, "cat", secret)
		for name, value := range ownPlaces[0] {
			span.Attrs[name] = value
		}
	}
	for name, value := range place {
		span.Resource[name] = value
	}
	return span
}
