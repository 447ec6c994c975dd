package syntax

import "example.com/spanglass/internal/fault"

// Closed is the error for restricting a query to terms that let nothing be seen.
func Closed() error {
	return fault.New(fault.Forbidden, "this signal is closed to the caller's team")
}

// Unguarded is the error for a query that failed its check after it was restricted. It is not sent.
func Unguarded(language string) error {
	return fault.BadQuery("the query cannot be limited to the team's data").
		WithHint("Write it in plainer %s, with fewer brackets and modifiers.", language)
}
