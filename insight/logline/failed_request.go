package logline

import (
	"regexp"

	"example.com/spanglass/internal/query/logql"
)

// failedRequest is a 5xx status as access logs write it: after the quoted request, as in the common log
// format and Envoy's, or under one of its usual names in JSON or logfmt.
const failedRequest = `HTTP/[0-9.]+\\?" 5[0-9][0-9] |[sS]tatus(?:_?[cC]ode)?\\?"?[:=] ?\\?"?5[0-9][0-9](?:[^0-9.]|$)|` +
	`response_code\\?"?[:=] ?\\?"?5[0-9][0-9]\b`

var failedRequestPattern = regexp.MustCompile(failedRequest)

// failedRequestStems are what comes with the first digit. They spare nearly all other lines the regex.
var failedRequestStems = sieve{`" 5`, `tatus=5`, `":5`, `ode=5`, `": 5`, `tatus: 5`, `:"5`, `\"5`}

// TellsOfFailedRequest reports whether a line records a request that was answered with a 5xx status.
func TellsOfFailedRequest(line string) bool {
	return failedRequestStems.anyIn(line) && failedRequestPattern.MatchString(line)
}

// FailedRequestFilters are the LogQL stages that keep those lines.
func FailedRequestFilters() string {
	return " |~ " + logql.Quote(failedRequestStems.choice()) + " |~ " + logql.Quote(failedRequest)
}
