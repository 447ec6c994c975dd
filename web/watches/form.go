package watches

import (
	"cmp"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/tunnel/via"
	"example.com/spanglass/tenancy/watch"
	"example.com/spanglass/web/ui"
)

// A form is the page that makes a watch, or changes the stored one.
type form struct {
	// offered are the instances, teams, destinations and tunnels that it can name.
	offered []uuid.UUID

	stored       *watch.Watch
	values       url.Values
	instances    datasource.Instances
	teams        []string
	destinations destination.All
	tunnels      via.Tunnels
	problem      error
}

func (f form) hasWebhook() bool { return f.stored != nil && f.stored.HasWebhook() }

// dropped reports whether a secret was typed into a form that comes back without it. Left blank,
// the form would then be saved with none, or with the old one.
func (f form) dropped(name string) bool {
	return f.problem != nil && strings.TrimSpace(f.values.Get(name)) != ""
}

func blankForm() url.Values {
	return url.Values{"threshold": {"0"}, "window": {"5m"}, "hold": {"0s"}}
}

func formOf(w watch.Watch) url.Values {
	values := url.Values{
		"name": {w.Name}, "signal": {w.Signal}, "measure": {w.Measure}, "comparison": {w.Comparison}, "severity": {w.Severity},
		"where": {strings.Join(termTexts(w.Where), "\n")}, "among": {strings.Join(termTexts(w.Among), "\n")},
		"threshold": {strconv.FormatFloat(w.Threshold, 'f', -1, 64)},
		"window":    {timespec.FormatDuration(w.Window())}, "hold": {timespec.FormatDuration(w.Hold())},
		"destination": w.Destinations, "tunnel": {w.Tunnel.Label()},
	}
	if w.Investigate {
		values.Set("investigate", "on")
	}
	return values
}

func termTexts(terms []jsontext.Value) (texts []string) {
	for _, term := range terms {
		texts = append(texts, string(term))
	}
	return texts
}

// settingsOf takes a blank URL or secret to keep the stored one, as neither is ever put in the form.
func settingsOf(values url.Values) (watch.Settings, error) {
	text := func(name string) *string { return new(values.Get(name)) }
	settings := watch.Settings{
		Name: text("name"), Signal: text("signal"), Measure: text("measure"), Comparison: text("comparison"),
		Window: text("window"), Hold: text("hold"), Severity: text("severity"), Investigate: new(values.Has("investigate")),
		Destinations: append([]string{}, values["destination"]...), Tunnel: ui.ChosenTunnel(values),
	}
	if strings.TrimSpace(values.Get("webhook_url")) != "" {
		settings.WebhookURL = text("webhook_url")
	}
	if strings.TrimSpace(values.Get("webhook_secret")) != "" || values.Has("new_secret") {
		settings.WebhookSecret = text("webhook_secret")
	}
	if values.Has("remove_webhook") {
		settings.WebhookURL, settings.WebhookSecret = new(""), nil
	}
	if values.Get("team") != "" { // The choice of no team is empty.
		settings.Team = text("team")
	}
	var badWhere, badAmong, badThreshold error
	settings.Where, badWhere = readTerms("where", values.Get("where"))
	settings.Among, badAmong = readTerms("among", values.Get("among"))
	settings.Threshold, badThreshold = readThreshold(values.Get("threshold"), values.Get("measure"))
	return settings, cmp.Or(badWhere, badAmong, badThreshold)
}

// readTerms takes a JSON list, or its items one after another, with or without commas.
func readTerms(name, text string) ([]jsontext.Value, error) {
	terms := []jsontext.Value{}
	for {
		decoder := jsontext.NewDecoder(strings.NewReader(text))
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return terms, nil
		}
		items := []jsontext.Value{value.Clone()}
		if err == nil && value.Kind() == '[' {
			err = json.Unmarshal(value, &items)
		}
		if err != nil {
			return nil, fault.Invalid("%s: term %d is not JSON", name, len(terms)+1).
				WithHint(`Write one on each line, such as {"attr": "service.name", "eq": "payments"}.`)
		}
		terms, text = append(terms, items...), strings.TrimLeft(text[decoder.InputOffset():], ", \t\r\n")
	}
}

func readThreshold(text, measure string) (*float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	number = strings.TrimSpace(number)
	if isPercent {
		number += "e-2" // dividing would leave 7% a little off 0.07
	}
	threshold, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil:
		return nil, fault.Invalid("the threshold %.40q is not a number such as 100, 0.05 or 5%%", text)
	case isPercent && measure != watch.Ratio:
		return nil, fault.Invalid("the threshold is a percentage, but the measure is a count").WithHint("Choose the ratio.")
	}
	return &threshold, nil
}
