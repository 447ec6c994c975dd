package result

import (
	"math"
	"slices"
	"strings"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/ui"
)

// readable writes names as words, and figures in the unit that their name gives. It is for a person
// who decides on the data, and has no use for the names that an agent sees.
func readable(v value) value {
	words := strings.Split(v.name, "_")
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	switch number := v.number(); {
	case v.isListOf("time", "line"): // lines are drawn by the names of their members
	case !v.isScalar():
		v.items = slices.Clone(v.items)
		for i, item := range v.items {
			v.items[i] = readable(item)
		}
	case v.name == "status" || v.name == "operator":
		v.text = spoken(v.text)
	case v.kind == 't':
		v.text = "Yes"
	case v.kind == 'f':
		v.text = "No"
	case !v.isNumber() || has("id", "vmid", "pid", "version", "code"):
	case has("share"):
		v.text = percent(number, 3)
	case has("bytes"):
		v.text = chart.Format(number, board.Bytes)
	case has("ms"):
		v.text = chart.Format(number, board.Milliseconds)
	case has("seconds"):
		v.text = chart.Format(number, board.Seconds)
	case number == math.Trunc(number) && math.Abs(number) < 1e15:
		v.text = ui.Number(int64(number))
	default:
		v.text = chart.Format(number, "")
	}
	if last := words[len(words)-1]; len(words) > 1 && slices.Contains([]string{"bytes", "ms", "seconds"}, last) {
		words = words[:len(words)-1] // the figure has its unit
	}
	if v.name = strings.Join(words, " "); v.name == "id" {
		v.name = "ID"
	}
	v.name = strings.TrimSuffix(ui.Sentence(v.name), ".")
	return v
}
