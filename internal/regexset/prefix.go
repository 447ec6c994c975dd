package regexset

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
)

// A text is blurred so many bytes at most. A longer one is left to the automata, which can be stopped.
const longestBlurred = 64 << 10

// foldedPrefix returns the ASCII literal, in any case, that every match starts with.
func foldedPrefix(tree *syntax.Regexp) string {
	if tree.Op == syntax.OpConcat {
		tree = tree.Sub[0]
	}
	if tree.Op != syntax.OpLiteral || slices.ContainsFunc(tree.Rune, isWide) {
		return ""
	}
	return string(tree.Rune)
}

func (f *Finder) mayMatch(set *Set, text string) bool {
	switch {
	case set.prefixes == nil:
		return len(set.members) > 0
	case !set.isBlurred:
		return slices.ContainsFunc(set.prefixes, func(prefix string) bool { return strings.Contains(text, prefix) })
	case len(text) > longestBlurred:
		return true
	}
	var isASCII bool
	// In any case, k is also the kelvin sign.
	if f.blurred, isASCII = blur(f.blurred[:0], text); !isASCII {
		return true
	}
	return slices.ContainsFunc(set.prefixes, func(prefix string) bool { return bytes.Contains(f.blurred, []byte(prefix)) })
}

// blur sets in each byte the bit that tells an ASCII letter's cases apart.
func blur(room []byte, text string) (blurred []byte, isASCII bool) {
	const word, caseBits, highBits = 8, 0x2020202020202020, 0x8080808080808080
	room = append(append(room, text...), make([]byte, word)...)
	var seen uint64
	for rest := room; len(rest) >= word; rest = rest[word:] {
		eight := binary.LittleEndian.Uint64(rest)
		seen |= eight
		binary.LittleEndian.PutUint64(rest, eight|caseBits)
	}
	return room[:len(text)], seen&highBits == 0
}
