// Package opennebula reads hosts, guests, datastores and networks from OpenNebula's XML-RPC API,
// and runs commands in guests.
//
// Its records hold passwords and keys. The wire types here name only the fields that may leave, so
// the rest is never decoded.
//
// OpenNebula's own search fails on SQLite, so the whole list of guests is read, in overlapping
// pages, and filtered in Spanglass. OpenNebula leaves out what the user may not see, without an
// error.
//
// For monitoring, OpenNebula can send the recent samples of all guests, or all the samples of one.
// The first is used unless it would pass about 12,000 samples, or cost more than reading the
// busiest guests one by one.
//
// Migrations come from the accounting, which has no pages. In a cloud too large for that, they come
// from the records of the guests that have changed, which leaves out terminated ones.
//
// A container is a guest whose last host ran LXC, so one that has never been placed is listed as a
// VM.
package opennebula
