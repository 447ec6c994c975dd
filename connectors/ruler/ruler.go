// Package ruler reads rules and their state from the API that Prometheus defined, and Loki and Grafana also serve.
package ruler

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/gate"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/restriction"
)

// ErrAbsent is the cause of the error from a backend that serves no rules at all. Many run without a ruler.
var ErrAbsent = errors.New("no ruler")

// SharedGroup names, for a team, the group of the rules that are not its own but have alerts that
// are. They have no query. The names of their real groups and files may be those of other teams.
const SharedGroup = "(shared rules)"

// Group is rules that are evaluated together.
type Group struct {
	Name string
	// File is the rule file, the namespace, or Grafana's folder.
	File     string
	Interval time.Duration
	Rules    []Rule
}

// Health says how a rule's last evaluation went.
type Health int

// The outcomes of an evaluation.
const (
	Unevaluated Health = iota
	Healthy
	Failing
	// NoData is Grafana's word for a query that returned nothing.
	NoData
)

// Rule is an alerting or a recording rule.
type Rule struct {
	Name      string
	Recording bool
	// Query is masked. Written has its secrets: it is to run, and never to show.
	Query, Written string
	For            time.Duration
	Labels         map[string]string
	Annotations    map[string]string
	Health         Health
	LastError      string
	// LastEvaluation is zero if there was none, or the backend does not say.
	LastEvaluation time.Time
	// Alerts are those that are pending or firing.
	Alerts []Alert

	// Only Grafana sets the rest.
	UID            string
	Paused         bool
	DatasourceUIDs []string
}

// Alert is one series for which a rule's condition holds.
type Alert struct {
	Labels      map[string]string
	Annotations map[string]string
	// Hidden tells apart alerts whose labels were masked alike.
	Hidden mask.Hidden
	// Firing is false while the alert is pending.
	Firing bool
	// ActiveAt is when the alert became pending. In Grafana it is when the alert entered its present state.
	ActiveAt time.Time
	// Value is nil if the backend gave no single number.
	Value *float64
}

type wireReply struct {
	Status string `json:"status"`
	Error  string `json:"error"`
	Data   struct {
		Groups []struct {
			Name     string     `json:"name"`
			File     string     `json:"file"`
			Interval float64    `json:"interval"`
			Rules    []wireRule `json:"rules"`
		} `json:"groups"`
	} `json:"data"`
	Warnings []string `json:"warnings"`
}

type wireRule struct {
	Name           string            `json:"name"`
	Type           string            `json:"type"`
	Query          string            `json:"query"`
	Duration       float64           `json:"duration"`
	Labels         map[string]string `json:"labels"`
	Annotations    map[string]string `json:"annotations"`
	Health         string            `json:"health"`
	LastError      string            `json:"lastError"`
	LastEvaluation time.Time         `json:"lastEvaluation"`
	Alerts         []wireAlert       `json:"alerts"`
	UID            string            `json:"uid"`
	IsPaused       bool              `json:"isPaused"`
	DatasourceUIDs []string          `json:"queriedDatasourceUIDs"`
}

type wireAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	State       string            `json:"state"`
	ActiveAt    time.Time         `json:"activeAt"`
	Value       string            `json:"value"`
}

// Read returns every group that the backend serves at path, and its warnings.
//
// A rule's expression and annotations can tell of any data, so a team gets them only of the rules
// that give themselves its labels. Of any other it gets its own alerts, in a SharedGroup.
func Read(ctx context.Context, backend gate.Gate, path string) (groups []Group, warnings []string, err error) {
	var answer wireReply
	err = backend.Past().Do(ctx, egress.Request{Path: path}, func(reply egress.Reply) error {
		switch {
		case reply.Status == http.StatusNotFound:
			return fault.New(fault.Unsupported, "%s serves no rules: its ruler is off, or not routed at this URL", backend.Name()).
				WithCause(ErrAbsent)
		case !reply.OK():
			return backend.StatusError(reply)
		}
		return backend.DecodeJSON(ctx, reply.Body, &answer)
	})
	switch {
	case err != nil:
		return nil, nil, err
	case answer.Status == "error":
		return nil, nil, fault.New(fault.Upstream, "%s could not list its rules: %s", backend.Name(), backend.Scrub(answer.Error))
	case answer.Status != "success":
		return nil, nil, backend.Unexpected(errors.New("the reply has no status"))
	}
	pass := backend.Masker().Begin(ctx)
	var shared []Group
	for _, sent := range answer.Data.Groups {
		group := Group{Name: mask.Clean(sent.Name), File: mask.Clean(sent.File), Interval: seconds(sent.Interval)}
		for _, rule := range sent.Rules {
			if err := ctx.Err(); err != nil {
				return nil, nil, err
			}
			if !backend.IsShut() || rule.keepTo(backend.Terms()) {
				group.Rules = append(group.Rules, rule.plain(backend, pass))
			} else if len(rule.Alerts) > 0 {
				shared = withShared(shared, group.Interval, rule.bare().plain(backend, pass))
			}
		}
		if len(group.Rules) > 0 || !backend.IsShut() {
			groups = append(groups, group)
		}
	}
	return append(groups, shared...), backend.ScrubAll(backend.Name()+" says: ", answer.Warnings), pass.Err()
}

// keepTo reports whether a rule is a team's, and drops any of its alerts that are not.
func (w *wireRule) keepTo(terms restriction.Terms) bool {
	w.Alerts = slices.DeleteFunc(w.Alerts, func(alert wireAlert) bool { return !terms.Allow(alert.Labels) })
	return terms.Allow(w.Labels)
}

// bare is what a team may know of a rule that is not its own. An alert's annotations and value
// may be computed from any data.
func (w wireRule) bare() wireRule {
	kept := wireRule{Name: w.Name, Duration: w.Duration, Health: "ok"}
	for _, alert := range w.Alerts {
		kept.Alerts = append(kept.Alerts,
			wireAlert{Labels: alert.Labels, State: alert.State, ActiveAt: alert.ActiveAt})
	}
	return kept
}

// withShared keeps one group for each interval, which is needed to read an alert's history.
func withShared(groups []Group, interval time.Duration, rule Rule) []Group {
	at := slices.IndexFunc(groups, func(one Group) bool { return one.Interval == interval })
	if at < 0 {
		at = len(groups)
		groups = append(groups, Group{Name: SharedGroup, File: interval.String(), Interval: interval})
	}
	groups[at].Rules = append(groups[at].Rules, rule)
	return groups
}

// A failed evaluation often names the storage that it could not reach.
var address = regexp.MustCompile(`https?://[^\s"]+|\b\d{1,3}(?:\.\d{1,3}){3}:\d+`)

func scrubError(backend gate.Gate, said string) string {
	const most = 32 << 10 // more than Scrub reads
	if said == "" {
		return ""
	}
	return backend.Scrub(address.ReplaceAllString(said[:min(len(said), most)], "[address]"))
}

func (w wireRule) plain(backend gate.Gate, pass *mask.Pass) Rule {
	pass.Alert(w.Labels, w.Annotations)
	rule := Rule{
		Name: mask.Clean(w.Name), Recording: w.Type == "recording", For: seconds(w.Duration),
		Query: pass.Quoting(w.Query, nil), Written: mask.Clean(w.Query),
		Labels: w.Labels, Annotations: w.Annotations, Health: health(w.Health),
		LastError: scrubError(backend, w.LastError), LastEvaluation: w.LastEvaluation.UTC(),
		UID: w.UID, Paused: w.IsPaused, DatasourceUIDs: w.DatasourceUIDs,
	}
	for _, sent := range w.Alerts {
		// Grafana also lists the series that are fine, and adds a reason: "Normal (Error)".
		state, reason, _ := strings.Cut(strings.ToLower(sent.State), " ")
		if state == "error" || strings.Contains(reason, "error") {
			rule.Health = Failing
			if rule.LastError == "" {
				rule.LastError = scrubError(backend, sent.Annotations["Error"])
			}
		}
		// A recovering alert is one that Grafana keeps firing for a while after its condition has ended.
		firing := state == "firing" || state == "alerting" || state == "recovering"
		if !firing && state != "pending" {
			continue
		}
		hidden := pass.Alert(sent.Labels, sent.Annotations)
		alert := Alert{
			Labels: sent.Labels, Annotations: sent.Annotations, Hidden: hidden,
			Firing: firing, ActiveAt: sent.ActiveAt.UTC(),
		}
		if value, err := strconv.ParseFloat(sent.Value, 64); err == nil {
			alert.Value = &value
		}
		rule.Alerts = append(rule.Alerts, alert)
	}
	return rule
}

func health(word string) Health {
	switch word {
	case "ok":
		return Healthy
	case "err", "error":
		return Failing
	case "nodata":
		return NoData
	}
	return Unevaluated
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
