// Package panels runs the queries of a dashboard, and freezes what they find in a snapshot.
// Validating, drawing and taking a snapshot all go through it, so they see the same.
//
// It fills in the variables, runs a few queries at a time on each backend, judges whether each one's
// data suits its panel, and masks what is said about it. It does not reach a backend itself: a Reading is given a
// Source, by which each query is limited and audited as a call of its own.
//
// A window that a backend refuses as too long is read from its end in pieces, which are joined. Where
// they cannot be, or are too many, the outcome's Scope says which part was read.
//
// Data is also the stored form of a snapshot, so a change to it must still read the old ones.
package panels
