package board

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
)

const jsonString = `"(?:[^"\\]|\\.)*"`

// A pipeline is compact JSON, so a condition is always spelt the same way.
var pipelinePart = regexp.MustCompile(
	`(?:"(\$\w+)":\[(` + jsonString + `),)?(` + jsonString + `)(:?)`)

// inPipeline fills in LogJSON or TraceJSON.
func (f Fillings) inPipeline(text string) (filled string, err error) {
	filled = pipelinePart.ReplaceAllStringFunc(text, func(part string) string {
		written, failure := f.inPipelinePart(pipelinePart.FindStringSubmatch(part))
		if failure != nil {
			err = failure
		}
		return written
	})
	return filled, err
}

func (f Fillings) inPipelinePart(match []string) (string, error) {
	whole, operator, field, quoted, isKey := match[0], match[1], match[2], match[3], match[4] != ""
	var content string
	if err := json.Unmarshal([]byte(quoted), &content); err != nil {
		return "", err
	}
	isUsed, patternOnly := f.used(content)
	asMatch := map[string]string{
		"$eq": "$regex", "$ieq": "$iregex", "$neq": "$notregex", "$ineq": "$inotregex",
	}[operator]
	switch {
	case !isUsed || isKey:
		return whole, nil
	case strings.HasSuffix(operator, "regex"):
		content = f.expand(content, true, unchanged)
	case patternOnly == "":
		content = f.expand(content, false, unchanged)
	case strings.HasSuffix(operator, "contains"):
		operator = strings.Replace(operator, "contains", "regex", 1)
		content = ".*" + f.expand(content, true, regexp.QuoteMeta) + ".*"
	case asMatch == "":
		return "", needsOneValue(patternOnly)
	default:
		operator, content = asMatch, "^"+f.expand(content, true, regexp.QuoteMeta)+"$"
	}
	value, err := jsontext.AppendQuote(nil, content)
	if err != nil {
		return "", fault.Invalid("a variable's value is not valid UTF-8")
	}
	if operator == "" {
		return string(value), nil
	}
	return `"` + operator + `":[` + field + "," + string(value), nil
}
