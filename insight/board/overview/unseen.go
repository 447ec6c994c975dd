package overview

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/query/promql"
)

// difference is, for each service, what the first of some series count beyond the others.
type difference struct {
	parts                  []requests.Series
	areRequests, areErrors bool
}

// differences are the failures that only a proxy saw, among the requests that the dashboard's variables ask for.
func (c discovered) differences() (all []difference) {
	for _, unseen := range c.unseen {
		made := difference{areRequests: unseen.AreRequests, areErrors: unseen.AreErrors}
		for _, one := range append([]requests.Counting{unseen.Witness}, unseen.Own...) {
			made.parts = append(made.parts, c.chosen(one,
				promql.Matcher(one.Service, "=~", one.IdentityPattern("${service}")),
				promql.Matcher(one.Service, "=~", promql.AnyOf(one.Services))))
		}
		all = append(all, made)
	}
	return all
}

func (d difference) write(write writer) string {
	written := make([]string, len(d.parts))
	for i, s := range d.parts {
		own := write(s, s.Service)
		if i > 0 {
			own = "-" + own
		}
		own = fmt.Sprintf(`label_replace(%s, %q, "$1$2", %s, %s)`,
			own, serviceLabel, promql.Quote(s.Service), promql.Quote(s.IdentityPattern(".*?")))
		written[i] = promql.Part(strconv.Itoa(i), own)
	}
	return promql.Sum(strings.Join(written, " or "), serviceLabel) + " > 0"
}
