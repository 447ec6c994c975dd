package logline

import (
	"regexp"
	"strings"

	"example.com/spanglass/internal/query/logql"
)

// failedRequest is a 5xx status as access logs write it: after the quoted request, as in the common log
// format and Envoy's, or under one of its usual names in JSON or logfmt.
const failedRequest = `HTTP/[0-9.]+\\?" 5[0-9][0-9] |[sS]tatus(?:_?[cC]ode)?\\?"?[:=] ?\\?"?5[0-9][0-9](?:[^0-9.]|$)|` +
	`response_code\\?"?[:=] ?\\?"?5[0-9][0-9]\b`

var failedRequestPattern = regexp.MustCompile(failedRequest)

// failedRequestStems are what comes with the first digit. They spare most other lines the regex.
const failedRequestStems = `" 5|:5|=5|: 5|"5`

// TellsOfFailedRequest reports whether a line records a request that was answered with a 5xx status.
func TellsOfFailedRequest(line string) bool {
	for stem := range strings.SplitSeq(failedRequestStems, "|") {
		if strings.Contains(line, stem) {
			return failedRequestPattern.MatchString(line)
		}
	}
	return false
}

// FailedRequestFilters are the LogQL stages that keep those lines.
func FailedRequestFilters() string {
	return " |~ " + logql.Quote(failedRequestStems) + " |~ " + logql.Quote(failedRequest)
}
