package grafana

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/spanglass/connectors/alertmanager"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/connectors/ruler"
	"example.com/spanglass/internal/mask"
)

// Rules returns the rules that Grafana evaluates itself, with their state. A rule's Query joins all of its queries;
// Definitions has them apart.
func (c *Client) Rules(ctx context.Context) (groups []ruler.Group, warnings []string, err error) {
	return ruler.Read(ctx, gate.Open(c.backend), "/api/prometheus/grafana/api/v1/rules")
}

// Alertmanager returns the one that is built into Grafana.
func (c *Client) Alertmanager() *alertmanager.Client {
	return alertmanager.Under(c.backend, "/api/alertmanager/grafana")
}

// Definition is what a rule computes.
type Definition struct {
	UID, Title, Group string
	Paused            bool
	// Queries are those that go to a datasource.
	Queries []Query
	// Condition spells out the steps from the queries to the verdict, such as "B = last(A); C = B > 5".
	Condition string
}

type wireStep struct {
	RefID         string `json:"refId"`
	DatasourceUID string `json:"datasourceUid"`
	Model         struct {
		wireTarget
		Type       loose `json:"type"`
		Reducer    loose `json:"reducer"`
		Conditions []struct {
			Evaluator struct {
				Type   loose   `json:"type"`
				Params []loose `json:"params"`
			} `json:"evaluator"`
			Operator struct {
				Type loose `json:"type"`
			} `json:"operator"`
			Query struct {
				Params []loose `json:"params"`
			} `json:"query"`
			Reducer struct {
				Type loose `json:"type"`
			} `json:"reducer"`
		} `json:"conditions"`
	} `json:"model"`
}

// Definitions returns those of all rules. It returns none, and no error, if the token may not read them, as in
// some versions that takes more than the Viewer role.
func (c *Client) Definitions(ctx context.Context) ([]Definition, error) {
	var sent []struct {
		UID       string     `json:"uid"`
		Title     string     `json:"title"`
		RuleGroup string     `json:"ruleGroup"`
		IsPaused  bool       `json:"isPaused"`
		Data      []wireStep `json:"data"`
	}
	if err := c.get(ctx, "/api/v1/provisioning/alert-rules", nil, &sent); err != nil && !errors.Is(err, errForbidden) {
		return nil, err
	}
	definitions, pass := make([]Definition, len(sent)), c.backend.Masker().Begin(ctx)
	for i, rule := range sent {
		definition := Definition{UID: rule.UID, Title: mask.Clean(rule.Title), Group: mask.Clean(rule.RuleGroup), Paused: rule.IsPaused}
		var steps []string
		for _, step := range rule.Data {
			if step.DatasourceUID == "__expr__" || step.DatasourceUID == "-100" {
				steps = append(steps, step.RefID+" = "+step.expression())
				continue
			}
			query := step.Model.query(Reference{})
			query.RefID, query.Datasource.UID = step.RefID, step.DatasourceUID
			query.Text, query.Written, query.options = pass.Quoting(query.Text, nil), query.Text, nil
			definition.Queries = append(definition.Queries, query)
		}
		definition.Condition = pass.Text(strings.Join(steps, "; "))
		definitions[i] = definition
	}
	return definitions, pass.Err()
}

var comparisons = map[loose]string{"gt": ">", "lt": "<", "gte": ">=", "lte": "<=", "eq": "==", "ne": "!="}

// longestRefID bounds the name of a step, which is written again for each condition on it.
const longestRefID = 100

// expression writes a server-side expression on one line.
func (s wireStep) expression() string {
	model := s.Model
	switch model.Type {
	case "math", "sql":
		return string(model.Expression)
	case "reduce":
		return fmt.Sprintf("%s(%s)", model.Reducer, model.Expression)
	case "threshold", "classic_conditions":
		var words []string
		for i, condition := range model.Conditions {
			subject := fmt.Sprintf("%.*s", longestRefID, model.Expression)
			if model.Type == "classic_conditions" && len(condition.Query.Params) > 0 {
				subject = fmt.Sprintf("%s(%s)", condition.Reducer.Type, condition.Query.Params[0])
			}
			if i > 0 {
				words = append(words, cmp.Or(string(condition.Operator.Type), "and"))
			}
			bounds := condition.Evaluator.Params
			symbol, isComparison := comparisons[condition.Evaluator.Type]
			if isComparison {
				bounds = bounds[:min(1, len(bounds))] // the editor leaves a second one behind
			}
			words = append(words, subject, cmp.Or(symbol, string(condition.Evaluator.Type)))
			for _, bound := range bounds {
				words = append(words, string(bound))
			}
		}
		return strings.Join(words, " ")
	}
	return fmt.Sprintf("%s(%s)", model.Type, model.Expression)
}

// ContactPoints returns each one's name and types. A token that may not read them gets the names alone.
func (c *Client) ContactPoints(ctx context.Context) ([]alertmanager.Receiver, error) {
	var sent []struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	err := c.get(ctx, "/api/v1/provisioning/contact-points", nil, &sent)
	if errors.Is(err, errForbidden) {
		err = c.get(ctx, "/api/alertmanager/grafana/config/api/v1/receivers", nil, &sent)
	}
	if err != nil {
		return nil, err
	}
	var points []alertmanager.Receiver
	pass := c.backend.Masker().Begin(ctx)
	places, listed := map[string]int{}, map[[2]string]bool{}
	for _, integration := range sent {
		at, seen := places[integration.Name]
		if !seen {
			at, places[integration.Name] = len(points), len(points)
			points = append(points, alertmanager.Receiver{Name: alertmanager.ChannelName(pass, integration.Name)})
		}
		if key := [2]string{integration.Name, integration.Type}; integration.Type != "" && !listed[key] {
			points[at].Types, listed[key] = append(points[at].Types, integration.Type), true
		}
	}
	return points, pass.Err()
}
