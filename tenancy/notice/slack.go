package notice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/connectors/slack"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/timespec"
)

const (
	// A phone shows about this much before it folds a message.
	namedGroups  = 5
	summaryBytes = 400
	clock        = "15:04 UTC"
)

// ForSlack writes the notice as a Slack message: the answer first, then the alerts, then the links.
func (n Notice) ForSlack() ([]byte, error) {
	if n.State == Test {
		message := slack.New("A test from Spanglass", "A test from Spanglass")
		message.Paragraph("This destination works. It will hear what Spanglass finds when an alert fires.")
		message.Links(slack.Link{Label: "Open Spanglass", URL: n.Link})
		return message.JSON()
	}
	found, title := n.Investigation.Finding, n.title()
	var message *slack.Message
	if n.State == Resolved {
		message = slack.New("Resolved: "+title, "Resolved: "+title)
		message.Paragraph(n.lasted())
	} else {
		message = slack.New("Firing: "+title, strings.TrimSuffix(title+": "+found.headline(), ": "))
		message.Paragraph(found.headline(), found.detail())
		message.Paragraph(found.change(), found.Impact.sentence())
	}
	message.Paragraph(n.alertLines()...)
	links := []slack.Link{{Label: "Open in Spanglass", URL: n.Link}}
	if at := slices.IndexFunc(n.Alerts, func(g Group) bool { return g.Runbook != "" }); at >= 0 && n.State == Firing {
		links = append(links, slack.Link{Label: "Runbook", URL: n.Alerts[at].Runbook, Foreign: true})
	}
	message.Links(links...)
	message.Footnote(n.Org + " · " + n.Instance + " · investigation " + n.Investigation.ID.String())
	return message.JSON()
}

func (n Notice) title() string {
	title := n.Alerts[0].label()
	if more := len(n.Alerts) + n.More - 1; more > 0 {
		title += fmt.Sprintf(" and %d more", more)
	}
	return title
}

func (a Alert) label() string {
	about := slices.DeleteFunc([]string{a.Service, a.Env}, func(name string) bool { return name == "" })
	if len(about) == 0 {
		return a.Name
	}
	return a.Name + " (" + strings.Join(about, ", ") + ")"
}

// alertLines list the groups of a storm, or give the summary of a single one.
func (n Notice) alertLines() []string {
	if first := n.Alerts[0]; len(n.Alerts) == 1 {
		if first.Summary == "" || n.State == Resolved {
			return nil
		}
		return []string{"Alert: " + brief.Clip(first.Summary, summaryBytes)}
	}
	lines := []string{"Alerts:"}
	for _, group := range n.Alerts[:min(len(n.Alerts), namedGroups)] {
		lines = append(lines, "• "+group.label())
	}
	if more := len(n.Alerts) + n.More - namedGroups; more > 0 {
		lines = append(lines, fmt.Sprintf("• and %d more", more))
	}
	return lines
}

func (n Notice) lasted() string {
	since := slices.MinFunc(n.Alerts, func(a, b Group) int { return a.Since.Compare(b.Since) }).Since
	said := "Fired for " + timespec.FormatDuration(max(n.Timestamp.Sub(since).Round(time.Minute), time.Minute)) +
		", until " + n.Timestamp.UTC().Format(clock) + "."
	if found := n.Investigation; found.Suspect != nil && !found.Unlinked {
		said += " The suspect was " + found.Suspect.Service + "."
	}
	return said
}

func (f Finding) headline() string {
	switch s := f.Suspect; {
	case s != nil && f.Unlinked:
		return fmt.Sprintf("No cause was found for this. There is trouble elsewhere, in %s (%s confidence).", s.Service, s.Confidence)
	case s != nil:
		return fmt.Sprintf("Suspect: %s (%s confidence), since %s.", s.Service, s.Confidence, s.Onset.UTC().Format(clock))
	case f.Verdict == NotAsked:
		return ""
	case f.Verdict == Failed:
		return "It could not be investigated."
	case f.Verdict == "nothing_unusual":
		return "No cause was found: no service is clearly worse than usual."
	}
	return "No cause was found: there is too little telemetry to judge."
}

func (f Finding) detail() string {
	said := f.Error
	if f.Suspect != nil {
		said = f.Suspect.Summary
	}
	said = brief.Clip(said, summaryBytes)
	if f.ByTime {
		said += " The alert names no service, so only its time connects it with this."
	}
	if f.Partial {
		said += " Some sources could not be read."
	}
	return said
}

func (f Finding) change() string {
	if f.Suspect == nil || f.Unlinked {
		return ""
	}
	change := f.Suspect.Change
	if change == nil {
		return "Change: none is known near the onset."
	}
	kind := strings.ReplaceAll(change.Kind, "_", " ")
	what := strings.TrimSpace(kind + " " + change.Version)
	if change.Version != "" && change.Previous != "" {
		what = kind + " from " + change.Previous + " to " + change.Version
	}
	return "Change: " + what + ", at " + change.Time.UTC().Format(clock) + "."
}

func (i *Impact) sentence() string {
	if i == nil || i.Total == 0 {
		return ""
	}
	said := fmt.Sprintf("Impact: %d of %d requests failed (%s, usually %s; counts are %s).",
		i.Failed, i.Total, percent(float64(i.Failed)/float64(i.Total)), percent(i.BaselineFailedShare), i.Counts)
	if i.SlowedShare > 0 {
		said += " " + percent(i.SlowedShare) + " were slowed."
	}
	if len(i.Touched) > 1 {
		said += " It reached " + strings.Join(i.Touched, ", ") + "."
	}
	return said
}

func percent(share float64) string {
	return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
}
