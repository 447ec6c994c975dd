package tool

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/timespec"
)

// linkShare is the part of the budget that a link may take: 512 bytes by default.
const linkShare = 32

// linkTo returns the address of this call in the playground, with its window and instance fixed. It returns "" if
// the call reads no datasource, or the address would be long or hold what masking hides.
func (c *Call) linkTo(bound arguments) string {
	if c.runner.config.PublicURL == nil || len(c.tool.Needs) == 0 || !c.tool.RunsFromLink() {
		return ""
	}
	fixed := map[string]string{instanceParam: c.access.Instance().Name}
	if _, isTimed := bound.input.(timed); isTimed {
		fixed["start"], fixed["end"], fixed["time"] = linkTime(c.window.Start), linkTime(c.window.End), linkTime(c.window.End)
		fixed["lookback_minutes"] = ""
	}
	if input, ok := bound.input.(compared); ok && input.HasBaseline() {
		fixed["baseline_start"], fixed["baseline_end"] = linkTime(input.BaselineRange().Start), linkTime(input.BaselineRange().End)
	}
	most := c.budget / linkShare
	pairs := make([]string, 0, len(c.tool.params.list))
	for _, param := range c.tool.params.list {
		text, isFixed := fixed[param.Name]
		if !isFixed {
			text = linkText(bound.values[param.Name])
			if len(text) > most || (text != "" && c.holdsSecret(param.Name, text)) {
				return ""
			}
		}
		if text != "" && text != param.fallback {
			pairs = append(pairs, param.Name+"="+linkEscape(text))
		}
	}
	link := c.ConsoleURL("/playground/") + c.tool.Name + "?" + strings.Join(pairs, "&")
	if len(link) > most {
		return ""
	}
	return link
}

func (c *Call) holdsSecret(name, text string) bool {
	isFilter := text[0] == '{' || text[0] == '['
	return c.argumentMasking().Value(name, text) != text ||
		(isFilter && string(withoutSecretOperands(jsontext.Value(text), c.access.Masker())) != text)
}

// linkTime prefers Unix seconds, which cost the fewest tokens.
func linkTime(at time.Time) string {
	seconds := strconv.FormatInt(at.Unix(), 10)
	switch {
	case at.IsZero():
		return ""
	case at.Nanosecond() == 0 && len(seconds) == len("1000000000") && at.Unix() > 0:
		return seconds
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// linkText writes an argument as a person would type it in the playground. A list has an item on each line.
func linkText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case time.Duration:
		return timespec.FormatDuration(value)
	case Object, []Object:
		return string(mustEncode(value))
	case []string:
		if slices.ContainsFunc(value, func(item string) bool { return strings.ContainsAny(item, "[\r\n") || strings.TrimSpace(item) == "" }) {
			return string(mustEncode(value))
		}
		return strings.Join(value, "\n")
	}
	return fmt.Sprint(value)
}

// linkEscape leaves as they are the marks that a query may hold and that end no link in Markdown or a terminal.
func linkEscape(text string) string {
	escaped := url.QueryEscape(text)
	if len(escaped) == len(text) {
		return escaped
	}
	return harmlessMarks.Replace(escaped)
}

var harmlessMarks = strings.NewReplacer("%3D", "=", "%3A", ":", "%2F", "/", "%2C", ",")
