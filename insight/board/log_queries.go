package board

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/tenancy/dashboard"
)

// LogQuery is LogQL that a panel of a stored dashboard runs. Nothing in it is masked.
type LogQuery struct {
	DashboardID, Dashboard, Panel string
	// Query selects lines or gives series. Its variables have their initial values, and its intervals are 5m.
	Query string
}

// LogQueries lists what stored dashboards ask of Loki. A pipeline is written, with the schema, as
// the lines that it reads. A query that cannot be written is left out, since it reads nothing.
func LogQueries(stored []dashboard.Dashboard, schema filter.LogSchema) ([]LogQuery, error) {
	var found []LogQuery
	for _, one := range stored {
		definition, err := Read(one.Written.Definition)
		if err != nil {
			return nil, err
		}
		values := Values{"__interval": {"5m"}, "__rate_interval": {"5m"}, "__range": {"5m"}, "__auto": {"5m"}}
		for _, variable := range definition.Variables {
			values[variable.Name] = variable.Initial()
		}
		for _, panel := range definition.Panels {
			for _, query := range panel.Queries {
				if text, err := query.logQL(values, schema); err == nil && text != "" {
					found = append(found, LogQuery{DashboardID: one.ID, Dashboard: one.Written.Name,
						Panel: panel.Name, Query: text})
				}
			}
		}
	}
	return found, nil
}

// logQL is "" for a query that does not read logs.
func (q Query) logQL(values Values, schema filter.LogSchema) (string, error) {
	if q.Language.Telemetry() != "logs" {
		return "", nil
	}
	text, err := values.Fill(q.Language, q.Text())
	if err != nil || q.Language == LogQL {
		return text, err
	}
	pipeline, err := Pipeline(text)
	if err != nil {
		return "", err
	}
	written, err := pipeline.LogQL(schema)
	return written.String(), err
}

// Pipeline reads the text of a query in LogJSON or TraceJSON, whose variables are filled in.
func Pipeline(text string) (filter.Pipeline, error) {
	var stages []jsontext.Value
	if json.Unmarshal([]byte(text), &stages) != nil {
		return filter.Pipeline{}, fault.Invalid("expr is not a valid JSON list")
	}
	return filter.ParsePipeline("expr", stages)
}
