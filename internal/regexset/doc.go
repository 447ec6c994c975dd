// Package regexset finds the matches of many RE2 patterns in one pass over a text, and can be
// stopped at any byte. Package regexp can do neither: it takes a pass for each pattern, at some 30
// ns a byte.
//
// A Set reads the text backwards with an automaton that holds all its patterns, and marks where a
// match of each may start. From each mark, that pattern's own automaton reads forwards to the end
// that package regexp would choose.
//
// The automata are deterministic, so a byte costs one look-up, and lazy: a state is made when a
// text first needs it. They are only a cache. A pattern that is not in use holds its text and
// nothing else, and all automata of the process share a fixed amount of memory.
package regexset
