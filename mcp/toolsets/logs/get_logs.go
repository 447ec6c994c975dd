package logs

import (
	"cmp"
	"context"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/records"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/tool/series"
	"example.com/spanglass/tenancy/datasource"
)

var getLogs = tool.Read(tool.Spec{
	Name:     "get_logs",
	Summary:  "Filters and counts logs without LogQL",
	Needs:    tool.Needs(datasource.Loki),
	Lookback: 5 * time.Minute,
	Description: "Filters, parses and aggregates logs with a JSON pipeline instead of LogQL: lines newest first, or rows. " +
		"Fields: Body, ServiceName, SeverityText, TraceId, SpanId, attributes['k'], resources['k']; get_log_attributes " +
		"lists them. For one service's recent lines, get_service_logs is simpler.",
	Example: getLogsIn{Pipeline: []tool.Object{
		tool.Object(`{"type":"filter","query":{"$and":[{"$eq":["ServiceName","payments"]},{"$eq":["SeverityText","error"]}]}}`),
		tool.Object(`{"type":"aggregate","aggregates":[{"function":{"$count":[]},"as":"n"}],"groupby":{"resources['k8s.pod.name']":"pod"}}`),
	}},
}, runGetLogs)

type getLogsIn struct {
	tool.Window
	tool.Page
	indexChoice
	Pipeline []tool.Object `json:"logjson_query" alias:"pipeline" jsonschema:"Stages by type. filter: query, which is {$and|$or|$not: [conditions]} or {operator: [field, value]} with $eq $neq $gt $gte $lt $lte $contains $notcontains $containsWords $regex $notregex, or case-blind like $icontains. parse: parser (json, logfmt, regexp), field, pattern, labels. aggregate: aggregates of {function, as}, groupby {field: alias}. window_aggregate: function, as, window like [\"1\",\"minutes\"], groupby. Functions: $count $rate $sum $avg $min $max $quantile"`
	Limit    int           `json:"limit,omitempty" max:"5000" jsonschema:"Most lines or rows; by default 100 lines, or the rows that fit"`
}

type getLogsOut struct {
	Lines
	Rows []map[string]any `json:"rows,omitzero" jsonschema:"Keyed by the aliases; time is the start of a window"`
}

func runGetLogs(ctx context.Context, call *tool.Call, in getLogsIn) (getLogsOut, error) {
	pipeline, err := filter.ParsePipeline("logjson_query", in.Pipeline)
	if err := cmp.Or(in.check(), err); err != nil {
		return getLogsOut{}, err
	}
	logs, err := records.PrepareLogs(ctx, call.Insight(), pipeline, in.Range())
	if err != nil {
		return getLogsOut{}, err
	}
	if pipeline.Summary != nil {
		table, err := logs.Table(ctx)
		if err != nil {
			return getLogsOut{}, err
		}
		rows := series.Rows(&call.Notes, table)
		return tool.Paged(call, rows, 0, cmp.Or(in.Limit, len(rows)), func(page []map[string]any) getLogsOut {
			return getLogsOut{Rows: page}
		})
	}
	const usualLines = 100
	var after loki.Position
	if err := call.Resume(&after); err != nil {
		return getLogsOut{}, err
	}
	page, err := logs.Page(ctx, after, min(cmp.Or(in.Limit, usualLines), call.Budget()/shortestLine))
	if err != nil {
		return getLogsOut{}, err
	}
	return fitLines(call, page, func(lines Lines) getLogsOut { return getLogsOut{Lines: lines} })
}
