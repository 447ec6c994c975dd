package watch

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/connectors/webhook"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/internal/timespec"
)

const (
	maxNameLength = 100
	maxTermBytes  = 4 << 10

	usualWindow, shortestWindow, longest = 5 * time.Minute, time.Minute, 24 * time.Hour
)

// Settings are a watch as a person or a script wrote it. What is nil keeps its value, or has its default.
type Settings struct {
	Name         *string          `json:"name,omitempty"`
	Team         *string          `json:"team,omitempty" doc:"The team as which it is evaluated, and which sees it. It cannot be changed"`
	Signal       *string          `json:"signal,omitempty" doc:"logs (the default) or traces"`
	Where        []jsontext.Value `json:"where,omitempty" doc:"Terms that must all hold, as for the tool query_records"`
	Measure      *string          `json:"measure,omitempty" doc:"count (the default), or ratio"`
	Among        []jsontext.Value `json:"among,omitempty" doc:"For a ratio, the terms of the records that it is a share of. By default all"`
	Comparison   *string          `json:"comparison,omitempty" doc:"above (the default) or below"`
	Threshold    *float64         `json:"threshold,omitempty" doc:"A count, or a ratio from 0 to 1"`
	Window       *string          `json:"window,omitempty" example:"5m" doc:"From 1m to 24h. By default 5m"`
	Hold         *string          `json:"hold,omitempty" example:"2m" doc:"How long the threshold must stay crossed. By default it fires at once"`
	Severity     *string          `json:"severity,omitempty" doc:"info, warning (the default) or critical"`
	Investigate  *bool            `json:"investigate,omitempty" doc:"Puts the result of the tool investigate in the firing message"`
	Destinations []string         `json:"destinations,omitempty" doc:"The names of those that hear when it fires and resolves"`
	WebhookURL   *string          `json:"webhook_url,omitempty" doc:"Never shown again. An empty one removes the webhook"`
	Tunnel       *string          `json:"tunnel,omitempty" doc:"The name of the tunnel to post the webhook through; empty for none. A change needs webhook_url again"`
	// WebhookSecret is generated for a new webhook that has none, and whenever it is given empty.
	WebhookSecret *string `json:"webhook_secret,omitempty" doc:"whsec_ and base64. If empty, or left out of a new webhook, one is made and shown once"`
}

func defaultRule() Rule {
	return Rule{Signal: Logs, Measure: Count, Comparison: Above, WindowSeconds: int(usualWindow.Seconds()), Severity: Severities()[0]}
}

// applyTo returns the watch with these settings, or the first thing that is wrong with them.
func (s Settings) applyTo(w Watch) (Watch, error) {
	if s.Name != nil {
		w.Name = strings.TrimSpace(*s.Name)
	}
	length := utf8.RuneCountInString(w.Name)
	if length == 0 || length > maxNameLength || !utf8.ValidString(w.Name) || strings.ContainsFunc(w.Name, unicode.IsControl) {
		return w, fault.Invalid("a watch's name must be one line of 1 to %d characters", maxNameLength)
	}
	err := cmp.Or(
		choose("signal", s.Signal, &w.Signal, Logs, Traces),
		choose("measure", s.Measure, &w.Measure, Count, Ratio),
		choose("comparison", s.Comparison, &w.Comparison, Above, Below),
		choose("severity", s.Severity, &w.Severity, Severities()...),
		seconds("window", s.Window, &w.WindowSeconds, usualWindow, shortestWindow),
		seconds("hold", s.Hold, &w.HoldSeconds, 0, 0),
	)
	if s.Where != nil {
		w.Where = s.Where
	}
	if s.Among != nil {
		w.Among = s.Among
	}
	if s.Threshold != nil {
		w.Threshold = *s.Threshold
	}
	if s.Investigate != nil {
		w.Investigate = *s.Investigate
	}
	return w, cmp.Or(err, w.checkTerms(), w.checkThreshold())
}

// choose takes an empty value for the first choice.
func choose(name string, typed, into *string, choices ...string) error {
	if typed == nil {
		return nil
	}
	if *into = cmp.Or(strings.ToLower(strings.TrimSpace(*typed)), choices[0]); !slices.Contains(choices, *into) {
		return fault.Invalid("%s is %.40q; it must be %s", name, *typed, strings.Join(choices, " or "))
	}
	return nil
}

func seconds(name string, typed *string, into *int, usual, least time.Duration) (err error) {
	if typed == nil {
		return nil
	}
	length := usual
	switch text := strings.TrimSpace(*typed); text {
	case "":
	case "0":
		length = 0
	default:
		if length, err = timespec.ParseDuration(text); err != nil {
			return fault.Invalid("%s: %v", name, err)
		}
	}
	if length < least || length > longest {
		return fault.Invalid("%s must be from %s to 24h", name, timespec.FormatDuration(least))
	}
	*into = int(length.Round(time.Second).Seconds())
	return nil
}

// checkTerms refuses now what the backend's query language could never express.
func (r Rule) checkTerms() error {
	size := 0
	for _, term := range r.Terms() {
		size += len(term)
	}
	switch {
	case size > maxTermBytes:
		return fault.Invalid("where and among take %d bytes; the most is %d", size, maxTermBytes)
	case r.Measure == Count && len(r.Among) > 0:
		return fault.Invalid("among is only for a ratio").WithHint("Move its terms to where, or set measure to ratio.")
	case r.Measure == Ratio && len(r.Where) == 0:
		return fault.Invalid("a ratio needs where: with no terms it is always 1")
	}
	for _, part := range []struct {
		name  string
		terms []jsontext.Value
	}{{"where", r.Where}, {"among", r.Among}, {"among and where", r.Terms()}} {
		cond, err := filter.ParseWhere(part.name, part.terms)
		if err != nil {
			return err
		}
		if r.Signal == Traces {
			_, err = filter.Where(cond).TraceQL(filter.TraceSchema{})
		} else {
			_, err = filter.Where(cond).LogQL(filter.LogSchema{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Rule) checkThreshold() error {
	switch {
	case math.IsNaN(r.Threshold) || math.IsInf(r.Threshold, 0) || r.Threshold < 0:
		return fault.Invalid("threshold must be a number of 0 or more")
	case r.Measure == Ratio && (r.Threshold > 1 || (r.Threshold == 1 && r.Comparison == Above)):
		return fault.Invalid("a ratio lies from 0 to 1, so it cannot cross a threshold of %v", r.Threshold).WithHint("Write 5%% as 0.05.")
	case r.Threshold == 0 && r.Comparison == Below:
		return fault.Invalid("nothing is below a threshold of 0").WithHint("To fire when there are no records, use below 1.")
	}
	return nil
}

// endpoint returns the webhook with these settings, which is zero for none, and a secret if it made one.
func (s Settings) endpoint(stored webhook.Endpoint) (endpoint webhook.Endpoint, made string, err error) {
	endpoint = stored
	if s.WebhookURL != nil {
		if endpoint.URL = strings.TrimSpace(*s.WebhookURL); endpoint.URL != "" {
			if endpoint.URL, err = webhook.ParseURL(endpoint.URL); err != nil {
				return endpoint, "", fault.Invalid("webhook_url: %v", err)
			}
		}
	}
	if s.WebhookSecret != nil {
		endpoint.Secret = strings.TrimSpace(*s.WebhookSecret)
	}
	switch {
	case endpoint.URL == "" && s.WebhookSecret != nil && endpoint.Secret != "":
		return endpoint, "", fault.Invalid("there is a webhook_secret, but no webhook_url")
	case endpoint.URL == "":
		return webhook.Endpoint{}, "", nil
	case endpoint.Secret == "":
		endpoint.Secret = webhook.NewSecret()
		return endpoint, endpoint.Secret, nil
	}
	endpoint.Secret, err = webhook.ParseSecret(endpoint.Secret)
	return endpoint, "", err
}
