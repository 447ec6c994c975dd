package investigate

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/incident"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/mcp/tool"
)

const (
	// dataBytes leaves room under 8 KB for the notes and the link.
	dataBytes    = 6200
	othersBytes  = 1200
	mostSuspects = 5
	mostEvidence = 5
	mostRemarks  = 5
	mostNames    = 8
	nameBytes    = 120
	textBytes    = 300
)

type causeOut struct {
	Verdict    rootcause.Verdict `json:"verdict" jsonschema:"found, nothing_unusual or insufficient_data"`
	Partial    bool              `json:"partial,omitzero" jsonschema:"Some source failed or ran out of time"`
	Alert      *alertOut         `json:"alert,omitempty"`
	Suspects   []suspectOut      `json:"suspects" jsonschema:"The likeliest first"`
	Impact     *impactOut        `json:"impact,omitempty"`
	RuledOut   []remarkOut       `json:"ruled_out" jsonschema:"What changed or suffers, and is not the cause"`
	NotJudged  []remarkOut       `json:"not_judged" jsonschema:"Services with too little data to say"`
	Chronic    []remarkOut       `json:"chronic" jsonschema:"Errors that the baseline has too"`
	NotChecked []string          `json:"not_checked" jsonschema:"Signals that were missing or could not be read"`
	// Examined is absent if it is the whole window.
	Examined *periodOut   `json:"examined,omitempty" jsonschema:"The part of the window that all this is about"`
	Others   []episodeOut `json:"other_episodes,omitempty" jsonschema:"Incidents in the rest of the window"`
	Baseline baselineOut  `json:"baseline"`
	Read     readOut      `json:"read" jsonschema:"Of the window"`

	// These are for Conclude.
	env       string
	suffering []string
}

type suspectOut struct {
	Service        string               `json:"service"`
	Summary        string               `json:"summary"`
	OutsideTeam    bool                 `json:"outside_team,omitzero" jsonschema:"The cause is in something that it calls, which your team cannot see"`
	Confidence     rootcause.Confidence `json:"confidence" jsonschema:"high, medium or low"`
	Score          float64              `json:"score" jsonschema:"Only for comparing the suspects of one result"`
	Onset          time.Time            `json:"onset"`
	Ongoing        bool                 `json:"ongoing" jsonschema:"At the window's end"`
	Ended          time.Time            `json:"ended,omitzero"`
	Change         *changeOut           `json:"change,omitempty" jsonschema:"The change nearest to the onset"`
	ConcentratedIn *focusOut            `json:"concentrated_in,omitempty" jsonschema:"Absent if all of the service is affected alike"`
	Gauges         []gaugeOut           `json:"gauges,omitempty" jsonschema:"The service's own that moved with the trouble"`
	Evidence       []incident.Evidence  `json:"evidence"`
}

type gaugeOut struct {
	Name  string  `json:"name"`
	Usual float64 `json:"usual"`
	Peak  float64 `json:"peak" jsonschema:"Or its low, if it fell"`
}

type changeOut struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Version  string    `json:"version,omitempty"`
	Previous string    `json:"previous_version,omitempty"`
}

func changeOf(change *rootcause.Change) *changeOut {
	if change == nil {
		return nil
	}
	return &changeOut{change.Time, brief.Clip(change.Kind, nameBytes), brief.Clip(change.Version, nameBytes), brief.Clip(change.Previous, nameBytes)}
}

type focusOut struct {
	Operation  string `json:"operation,omitempty" jsonschema:"The span that is slow or fails"`
	Pod        string `json:"pod,omitempty"`
	Version    string `json:"version,omitempty"`
	Host       string `json:"host,omitempty" jsonschema:"As telemetry names it"`
	VM         string `json:"vm,omitempty"`
	Node       string `json:"node,omitempty" jsonschema:"The machine that runs the VM"`
	Dependency string `json:"dependency,omitempty"`
	System     string `json:"system,omitempty" jsonschema:"The dependency's kind"`
	Statement  string `json:"statement,omitempty"`
	Against    string `json:"against_peers,omitempty"`
}

type impactOut struct {
	Entry               []string `json:"entry" jsonschema:"The services at which requests are counted"`
	Failed              int      `json:"failed_requests"`
	Total               int      `json:"total_requests"`
	Counts              string   `json:"counts" jsonschema:"exact, estimated from metrics or from span metrics, of the stored traces, or of the sample"`
	BaselineFailedShare float64  `json:"baseline_failed_share"`
	SlowedShare         float64  `json:"slowed_share,omitzero" jsonschema:"Of the traces, by the first suspect"`
	Touched             []string `json:"services_touched"`
}

type remarkOut struct {
	Service string `json:"service"`
	Note    string `json:"note"`
}

type periodOut struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type baselineOut struct {
	periodOut
	Moved string `json:"moved,omitempty" jsonschema:"Why it is not the time just before the window"`
}

type readOut struct {
	Services int  `json:"services"`
	Traces   int  `json:"traces"`
	Sampled  bool `json:"traces_sampled,omitzero" jsonschema:"There are more traces than were read"`
	Lines    int  `json:"log_lines"`
}

// fitCause gives up remarks and the lesser suspects' evidence first, and the first suspect's evidence last.
func fitCause(call *tool.Call, answer incident.Answer, alert *alertOut, asked timespec.Range) (causeOut, error) {
	out := causeOut{
		Verdict: answer.Verdict, Partial: answer.Partial, Alert: alert, Impact: impactOf(answer.Impact),
		RuledOut: remarksOf(answer.RuledOut), NotJudged: remarksOf(answer.NotJudged), Chronic: remarksOf(answer.Chronic),
		NotChecked: notChecked(answer.Gaps),
		Baseline:   baselineOut{periodOut(answer.Observed.Baseline.Range), answer.Moved},
		Read: readOut{
			Services: len(answer.Services), Traces: len(answer.Observed.Window.Traces), Lines: len(answer.Observed.Window.Lines),
			Sampled: len(answer.Observed.Window.Traces) > 0 && !answer.Observed.Window.AllTraces,
		},
	}
	if more := len(answer.NotJudged) - len(out.NotJudged); more > 0 {
		call.Hint("%d more services had too little data to be judged.", more)
	}
	if examined := answer.Observed.Window.Range; examined.Start.After(asked.Start) || (examined.End.Before(asked.End) && examined.End.Before(call.Now())) {
		out.Examined = new(periodOut(examined))
		call.Warn("This is about a part of the window (see examined): %s", whyOnlyAPart(answer))
	}
	var err error
	if out.Others, err = fitEpisodes(call, answer.Others, othersBytes); err != nil {
		return out, err
	}
	for i, suspect := range answer.Suspects[:min(len(answer.Suspects), mostSuspects)] {
		out.Suspects = append(out.Suspects, suspectOf(call, answer, suspect, i == 0))
	}
	room := min(dataBytes, call.Budget()*3/4)
	for {
		encoded, err := json.Marshal(out)
		if err != nil || len(encoded) <= room || !out.shrink() {
			return out, err
		}
	}
}

func whyOnlyAPart(answer incident.Answer) string {
	if len(answer.Others) > 0 {
		return fmt.Sprintf("it has one of %d incidents. get_incident_timeline lists them all.", len(answer.Others)+1)
	}
	return "the counts show no incident in the rest, or it had to serve as the baseline."
}

func (o *causeOut) shrink() bool {
	const fewRemarks, fewSuspects = 2, 3
	last := len(o.Suspects) - 1
	for i := last; i > 0; i-- {
		if cut(&o.Suspects[i].Evidence, 1) {
			return true
		}
	}
	return cut(&o.NotJudged, fewRemarks) || cut(&o.Chronic, fewRemarks) || cut(&o.RuledOut, fewRemarks) || cut(&o.Suspects, fewSuspects) ||
		(last >= 0 && cut(&o.Suspects[0].Evidence, 2)) || cut(&o.RuledOut, 0) || cut(&o.Chronic, 0) || cut(&o.NotJudged, 1) ||
		cut(&o.Suspects, 1) || cut(&o.Others, 0) || cut(&o.NotChecked, fewRemarks) || (last >= 0 && cut(&o.Suspects[0].Evidence, 1))
}

// cut drops the last item of a list that is longer than least.
func cut[T any](list *[]T, least int) bool {
	if len(*list) <= least {
		return false
	}
	*list = (*list)[:len(*list)-1]
	return true
}

func suspectOf(call *tool.Call, answer incident.Answer, s rootcause.Suspect, first bool) suspectOut {
	out := suspectOut{
		Service: s.Service, Summary: brief.Clip(s.Summary(), 2*textBytes), Confidence: s.Confidence, Score: rounded(s.Score, 2),
		Onset: s.Onset.Truncate(time.Second), Ongoing: s.Ongoing, Evidence: answer.Evidence(s),
		Ended: s.Ended.Truncate(time.Second), Change: changeOf(s.Change),
	}
	if out.OutsideTeam = answer.LeavesTeam(s); out.OutsideTeam {
		out.Summary += " " + outsideTeam(s)
	}
	for _, finding := range s.Findings {
		for _, move := range finding.Moves {
			out.Gauges = append(out.Gauges, gaugeOut{brief.Clip(move.Label, nameBytes), move.Usual, move.Peak})
		}
	}
	most := mostEvidence
	if !first {
		most = 2
	}
	out.Evidence = out.Evidence[:min(len(out.Evidence), most)]
	for i := range out.Evidence {
		out.Evidence[i].Claim = brief.Clip(out.Evidence[i].Claim, 2*textBytes)
		if len(call.Access().Instances()) > 1 {
			out.Evidence[i].Arguments.Instance = call.Access().Instance().Name
		}
	}
	if f := s.Focus; f != (rootcause.Focus{}) {
		name := func(text string) string { return brief.Clip(text, nameBytes) }
		out.ConcentratedIn = &focusOut{
			Operation: name(f.Operation), Pod: name(f.Pod), Version: name(f.Version), Host: name(f.Host), VM: name(f.VM), Node: name(f.Node),
			Dependency: name(f.Dependency), System: name(f.System), Statement: brief.Clip(f.Statement, textBytes),
			Against: brief.Clip(f.Contrast, textBytes),
		}
	}
	return out
}

// outsideTeam is less sure without a span for the call, as the callee's time then counts as the caller's own.
func outsideTeam(s rootcause.Suspect) string {
	if s.Focus.Dependency == "" {
		return "The cause may lie in a service that it calls there, which the team cannot see."
	}
	return "The cause lies in or behind " + brief.Clip(s.Focus.Dependency, nameBytes) +
		", which the team calls and cannot see: ask its owners."
}

func impactOf(impact *rootcause.Impact) *impactOut {
	if impact == nil {
		return nil
	}
	out := &impactOut{
		Entry: clipped(impact.Entries, nameBytes), Failed: int(math.Round(impact.Failed)), Total: int(math.Round(impact.Total)),
		Counts: string(impact.Source), BaselineFailedShare: rounded(impact.BaselineFailedShare, 4), SlowedShare: rounded(impact.Slowed, 3),
		Touched: clipped(impact.Touched, nameBytes),
	}
	return out
}

func remarksOf(remarks []rootcause.Remark) (out []remarkOut) {
	for _, remark := range remarks[:min(len(remarks), mostRemarks)] {
		out = append(out, remarkOut{Service: brief.Clip(remark.Service, nameBytes),
			Note: brief.Clip(rootcause.Sentence(remark.Text), textBytes)})
	}
	return out
}

// clipped keeps the first few texts, each cut to a length.
func clipped(texts []string, most int) (kept []string) {
	for _, text := range texts[:min(len(texts), mostNames)] {
		kept = append(kept, brief.Clip(text, most))
	}
	if len(texts) > mostNames {
		kept = append(kept, fmt.Sprintf("and %d more", len(texts)-mostNames))
	}
	return kept
}

func rounded(value float64, digits int) float64 {
	return math.Round(value*math.Pow10(digits)) / math.Pow10(digits)
}

func notChecked(gaps []insight.Gap) []string {
	said := make([]string, len(gaps))
	for i, gap := range gaps {
		said[i] = gap.What + ": " + gap.Reason()
	}
	slices.Sort(said)
	return clipped(slices.Compact(said), textBytes)
}
