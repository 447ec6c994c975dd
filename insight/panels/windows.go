package panels

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

// mostWindows of a pipeline leave room in an answer for a few groups in each.
const mostWindows = 240

// widenWindows lengthens the windows of a pipeline that would have too many in the time range.
func (j *job) widenWindows() error {
	_, every := formOf(j.asked)
	if every == 0 || j.asked.Window.Length()/every <= mostWindows {
		return nil
	}
	var stages []map[string]jsontext.Value
	if err := json.Unmarshal([]byte(j.asked.Text), &stages); err != nil {
		return err
	}
	j.every, _ = timeseries.Step(j.asked.Window.Length(), 0, mostValues)
	for _, stage := range stages {
		if stage["window"] != nil {
			stage["window"] = jsontext.Value(`["` + timespec.FormatDuration(j.every) + `"]`)
		}
	}
	text, err := json.Marshal(stages, json.Deterministic(true))
	j.asked.Text = string(text)
	return err
}
