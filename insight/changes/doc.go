// Package changes gathers what changed in an instance into one timeline.
//
// Versions cost one request a signal. Each is read from at least 30 minutes before the window, to
// learn what ran then, and package rollout finds the changes. In metrics, a version that is absent
// for more than five minutes has ended. A change that several signals show is listed once.
//
// Releases that only a log line announces are found with line filters, and read by package logline. A
// start is a release only if the version differs from the last one announced, so earlier lines are
// read too, as far back as the scan guard allows: a week, or a day in a frugal search.
package changes
