package loki

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

// Metrics evaluates a metric query at every multiple of step since 1970, from the last one at or before the
// window's start to the first one at or after its end. It returns the series and any warnings.
func (c *Client) Metrics(
	ctx context.Context, query string, window timespec.Range, step time.Duration,
) ([]timeseries.Series, []string, error) {
	warnings, err := c.admit(ctx, query, window, step)
	if err != nil {
		return nil, nil, err
	}
	// Loki widens the window only when it splits queries. Doing so here gives one grid whatever its settings.
	params := bounds(widen(window, step))
	params.Set("query", query)
	params.Set("step", strconv.FormatFloat(step.Seconds(), 'f', -1, 64))
	data, said, err := c.evaluate(ctx, "/query_range", params, widen(window, step))
	if err == nil {
		err = c.expect(data.ResultType, "matrix")
	}
	if err != nil {
		return nil, nil, err
	}
	series := make([]timeseries.Series, len(data.Result))
	pass, origins := c.backend.Masker().Begin(ctx), logql.OriginsOf(query)
	for i, result := range data.Result {
		pass.Series(result.Metric, origins.ByName)
		series[i].Labels = result.Metric
		series[i].Points = make([]timeseries.Point, len(result.Values))
		for j, value := range result.Values {
			series[i].Points[j] = timeseries.Point(value)
		}
	}
	return series, append(warnings, said...), pass.Err()
}

func (c *Client) expect(resultType, wanted string) error {
	if resultType != wanted {
		return c.backend.Unexpected(fmt.Errorf("its result type is %.80q", resultType))
	}
	return nil
}

type seriesData struct {
	ResultType string `json:"resultType"`
	Result     []struct {
		Metric map[string]string `json:"metric"`
		Value  sample            `json:"value"`
		Values []sample          `json:"values"`
	} `json:"result"`
}

// sample is [seconds, "value"].
type sample timeseries.Point

func (s *sample) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	position := 0
	return eachElement(decoder, func() error {
		raw, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if raw.Kind() == '"' {
			raw = raw[1 : len(raw)-1]
		}
		number, err := strconv.ParseFloat(string(raw), 64)
		position++
		if position == 1 {
			s.UnixMilli = int64(math.Round(number * 1000))
		} else {
			s.Value = number
		}
		return err
	})
}
