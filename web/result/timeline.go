package result

import (
	"time"

	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/ui"
)

// isTimeline is true of incidents with their times.
func isTimeline(data value) bool { return data.get("episodes").isListOf("service", "symptom", "start") }

// episodeBar places an episode in the answer's window, which it may have begun before.
func episodeBar(episode value, answer *Answer) (from, length float64, colour string) {
	place := func(at time.Time) float64 {
		return min(max(float64(at.Sub(answer.Window.Start))/float64(max(answer.Window.End.Sub(answer.Window.Start), 1)), 0), 1)
	}
	from, to, tone := place(episode.get("start").time()), 1.0, ui.Bad
	if end := episode.get("end").time(); !end.IsZero() {
		to, tone = place(end), ui.Warn
	}
	return from, to - from, string(tone)
}

// episodeText says how bad it was, and for how long.
func episodeText(episode value) string {
	peak, normal := episode.get("peak").number(), episode.get("normal").number()
	text := "No requests, against " + chart.Short(normal) + " a minute"
	switch episode.get("unit").text {
	case "error_rate":
		text = "Up to " + percent(peak, 2) + " fail, against " + percent(normal, 2)
	case "mean_ms":
		text = "A mean of up to " + milliseconds(peak) + ", against " + milliseconds(normal)
	}
	if end := episode.get("end").time(); !end.IsZero() {
		return text + ", for " + timespec.FormatDuration(max(end.Sub(episode.get("start").time()).Round(time.Minute), time.Minute)) + "."
	}
	return text + "."
}
