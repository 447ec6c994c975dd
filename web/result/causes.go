package result

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"example.com/spanglass/web/ui"
)

// isRanking is true of a verdict with ranked suspects.
func isRanking(data value) bool {
	return data.get("verdict").kind == '"' && data.get("suspects").kind == '['
}

// verdictOf puts a ranking's verdict into words.
func verdictOf(data value) (tone ui.Tone, headline, text string) {
	switch suspects := data.get("suspects").items; {
	case len(suspects) > 0 && suspects[0].get("confidence").text == "low":
		return ui.Warn, "A weak lead: " + suspects[0].get("service").text, "Check its evidence before acting on it."
	case len(suspects) > 0:
		return ui.Bad, "The trouble most likely starts in " + suspects[0].get("service").text, ""
	case data.get("verdict").text == "nothing_unusual":
		return ui.Good, "Nothing unusual", "No service is clearly worse than in the baseline."
	}
	return ui.Warn, "Too little data", "The window or the baseline has too few requests to compare."
}

func confidenceTone(confidence string) ui.Tone {
	switch confidence {
	case "high":
		return ui.Bad
	case "medium":
		return ui.Warn
	}
	return ui.Plain
}

// failedNote sets the failed requests of an impact against the baseline.
func failedNote(impact value) string {
	share := impact.get("failed_requests").number() / max(impact.get("total_requests").number(), 1)
	return fmt.Sprintf("%.1f%%, against %.1f%% before", 100*share, 100*impact.get("baseline_failed_share").number())
}

func wholeNumber(v value) string { return ui.Number(int(v.number())) }

func spoken(name string) string { return strings.ReplaceAll(name, "_", " ") }

// rerun is the address of the call that a piece of evidence names, or "".
func (l Links) rerun(evidence value) string {
	if l.Call == nil {
		return ""
	}
	arguments := url.Values{}
	for _, argument := range evidence.get("arguments").items {
		arguments.Set(argument.name, argument.text)
		if argument.kind == '[' {
			arguments.Set(argument.name, strings.Join(argument.pairs(), "\n"))
		}
	}
	return l.Call(evidence.get("tool").text, arguments)
}

// factsOfSuspect are those that it has of its times, its change and its place.
func factsOfSuspect(s value) []value {
	facts := slices.DeleteFunc([]value{s.get("onset"), s.get("ended"), s.get("change")}, func(v value) bool { return v.kind == 0 })
	return append(facts, s.get("concentrated_in").items...)
}
