package result

import (
	"math"
	"strconv"

	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/ui"
)

const (
	// lowBudget is the share from which one more incident is likely to spend the rest.
	lowBudget = 0.25
	// fastBurn spends a twentieth of 30 days' budget in six hours, which is usually worth a page.
	fastBurn = 6
)

// isBudget is true of what is left of an error budget, with its burn rates.
func isBudget(data value) bool {
	return data.get("budget_left").isNumber() && data.get("burn_rates").kind == '['
}

// budgetOf puts what is left into words.
func budgetOf(data value) (tone ui.Tone, headline string) {
	left := data.get("budget_left").number()
	switch {
	case left < 0:
		return ui.Bad, "The error budget is overspent: " + percent(1-left, 3) + " of it is used"
	case left < lowBudget:
		tone = ui.Warn
	default:
		tone = ui.Good
	}
	return tone, percent(left, 3) + " of the error budget is left"
}

// percent writes a share with some significant digits, if it is known.
func percent(share float64, digits int) string {
	if math.IsNaN(share) {
		return "Unknown"
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', digits, 64), 64)
	return strconv.FormatFloat(short, 'f', -1, 64) + "%"
}

func badRequests(counts value) string {
	if !counts.get("error_count").isNumber() {
		return "Unknown"
	}
	bad := int(counts.get("error_count").number())
	if slow := counts.get("slow_count"); slow.isNumber() {
		bad += int(slow.number())
	}
	return ui.Number(bad)
}

func badNote(data value) string {
	note := "Of " + wholeNumber(data.get("request_count"))
	if slow := data.get("slow_count"); slow.isNumber() {
		note += "; " + wholeNumber(slow) + " took over " + milliseconds(data.get("latency_bound_ms").number())
	}
	return note
}

// burnBar measures a rate against the highest, or against a fast burn if all are slower.
func burnBar(row value, rows []value) (from, length float64, colour string) {
	rate, highest := row.get("burn_rate").number(), float64(fastBurn)
	for _, other := range rows {
		if own := other.get("burn_rate"); own.isNumber() {
			highest = max(highest, own.number())
		}
	}
	tone := ui.Good
	if rate >= fastBurn {
		tone = ui.Bad
	} else if rate > 1 {
		tone = ui.Warn
	}
	return 0, rate / highest, string(tone)
}

func burnText(row value) string {
	if rate := row.get("burn_rate"); rate.isNumber() {
		return chart.Short(rate.number()) + "×"
	}
	return "No data"
}
