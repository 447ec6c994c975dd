package speedbench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	instantSeries            = 10
	rangeSeries, rangePoints = 20, 60
	logLines, logStreams     = 50, 5
	// busyQuery finds busyLines, at any scale.
	busyQuery, busyLines = `{namespace="shop"}`, 100
)

// canned is a Prometheus, a Loki and enough of a Grafana, whose replies are made beforehand. Under /x10 and /x100
// they are that many times larger.
type canned struct {
	replies map[string][]byte
	busy    []byte
}

func newCanned(end time.Time) *canned {
	c := &canned{replies: map[string][]byte{
		"/api/frontend/settings": []byte(`{"appUrl":"http://localhost/","namespace":"default","buildInfo":{"version":"12.0.0"}}`),
	}}
	for _, kind := range []string{"prometheus", "loki"} {
		c.replies["/api/datasources/uid/"+kind] = fmt.Appendf(nil, `{"id":1,"uid":%[1]q,"name":%[1]q,"type":%[1]q,"access":"proxy"}`, kind)
	}
	c.busy = streams(rand.New(rand.NewPCG(1, 1)), end, busyLines, lineShapes[0]) //nolint:gosec // the same on every run
	for _, scale := range []int{1, 10, 100} {
		random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // the same replies on every run
		for path, reply := range map[string][]byte{
			"/api/v1/query":            vector(random, end, scale*instantSeries),
			"/api/v1/query_range":      matrix(random, end, scale*rangeSeries),
			"/loki/api/v1/query_range": streams(random, end, scale*logLines, lineShapes[0]),
		} {
			c.replies[scalePath(scale)+path] = reply
			if scale == 1 {
				for _, proxy := range []string{"proxy/uid/prometheus", "uid/prometheus/resources", "proxy/uid/loki", "uid/loki/resources"} {
					c.replies["/api/datasources/"+proxy+path] = reply
				}
			}
		}
		for _, shape := range lineShapes[1:] {
			c.replies[shape.path+scalePath(scale)+"/loki/api/v1/query_range"] = streams(random, end, scale*logLines, shape)
		}
	}
	return c
}

func scalePath(scale int) string { return "/x" + strconv.Itoa(scale) }

func (c *canned) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, ok := c.replies[r.URL.Path]
	if !ok {
		http.Error(w, "nothing is canned for this path", http.StatusNotFound)
		return
	}
	if r.URL.Query().Get("query") == busyQuery {
		reply = c.busy
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = w.Write(reply)
}

func success(resultType string, items []string) []byte {
	return fmt.Appendf(nil, `{"status":"success","data":{"resultType":%q,"result":[%s]}}`, resultType, strings.Join(items, ","))
}

func podLabels(n int) string {
	return fmt.Sprintf(`{"cluster":"eu-1","job":"checkout","namespace":"shop","pod":"checkout-7d9f8b6c5-%05d"}`, n)
}

func sample(random *rand.Rand, at time.Time) string {
	return fmt.Sprintf(`[%d,"%v"]`, at.Unix(), 100*random.Float64())
}

func vector(random *rand.Rand, end time.Time, count int) []byte {
	var series []string
	for n := range count {
		series = append(series, fmt.Sprintf(`{"metric":%s,"value":%s}`, podLabels(n), sample(random, end)))
	}
	return success("vector", series)
}

func matrix(random *rand.Rand, end time.Time, count int) []byte {
	var series []string
	for n := range count {
		var samples []string
		for point := range rangePoints {
			samples = append(samples, sample(random, end.Add(time.Duration(point+1-rangePoints)*time.Minute)))
		}
		series = append(series, fmt.Sprintf(`{"metric":%s,"values":[%s]}`, podLabels(n), strings.Join(samples, ",")))
	}
	return success("matrix", series)
}

func streams(random *rand.Rand, end time.Time, lines int, shape lineShape) []byte {
	var all []string
	for n := range logStreams {
		var entries []string
		for line := n; line < lines; line += logStreams {
			text := fmt.Sprintf(`level=info msg="order placed" order=%d method=POST path=/api/orders status=200 duration=%.1fms trace_id=%016x%016x`,
				line, 100*random.Float64(), random.Uint64(), random.Uint64())
			text = shape.write(random, text)
			entries = append(entries, fmt.Sprintf(`["%d",%q]`, end.Add(-time.Duration(line+1)*123_456_789).UnixNano(), text))
		}
		all = append(all, fmt.Sprintf(`{"stream":%s,"values":[%s]}`, podLabels(n), strings.Join(entries, ",")))
	}
	return success("streams", all)
}
