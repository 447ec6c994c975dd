package logline

import (
	"regexp"
	"slices"
	"strings"
)

// Some loggers give the level as a letter, a digit or a symbol, which means nothing outside their own header.

// signs has those of each of logdata.Levels. No two loggers disagree on one.
var signs = [][]string{
	{"V", "FINER", "FINEST"},
	{"D", "7", ".", "-", "FINE"},
	{"I", "5", "6", "*", "@t", "INFO", "CONFIG", "Notice", "System"},
	{"W", "4", "#", "WARNING", "Warning", "Deprecated"},
	{"E", "3", "fail", "SEVERE"},
	{"F", "A", "0", "1", "2", "Fatal", "Parse"},
}

// signedHeaders each capture a sign at the start of plain text. Go and Loki both run them.
var signedHeaders = []string{
	`([IWEF])(?:\d\d)?\d{4} \d\d:`,                   // glog, klog and CockroachDB
	`\d{4}-\S+T\S+ ([DIWEF])(?:! |\d? +[A-Z-]+ +\[)`, // Telegraf, and MongoDB before 4.4
	`\d{4}-\S+T\S+ \d+ \[(System)\] `,                // MySQL
	`<([0-7])>[A-Za-z]`,                              // what is printed for systemd to read
	`(?:\[[^]]*\] )?PHP (Fatal|Parse|Warning|Notice|Deprecated)(?: error)?: `,
	`(?:(?:\d{4}-)?\d\d-\d\d \d\d:\S+ +)?([VDIWEFA])/[^\s(:]+(?:\s*\(\s*\d+\))?:`,        // logcat's brief, tag and time
	`(?:\d{4}-)?\d\d-\d\d \d\d:\S+ +\d+ +\d+ ([VDIWEFA]) `,                               // logcat's threadtime
	`(?:\d+:[MSCX]|\[\d+\]) \d\d \w{3} (?:\d{4} )?\d\d:\S+ ([-.*#]) `,                    // Redis and Valkey
	`(?:[\[\d][-\d:.TZ+/\] ]*)?` + colours + `(fail)` + colours + `: [\w.+]+\[`,          // .NET
	`\w{3} \d\d?, \d{4} \d\d?:.*?(?:\n|\\n)(SEVERE|WARNING|INFO|CONFIG|FINE(?:R|ST)?): `, // java.util.logging
}

var signedHeader = regexp.MustCompile(`^(?:` + strings.Join(signedHeaders, "|") + `)`)

// mayBeSigned spares most lines the regex.
func mayBeSigned(header string) bool {
	first, rest, _ := strings.Cut(header, " ")
	switch {
	case len(first) < 2:
		return false
	case len(first) == len("E0209"), len(first) == len("E260209"), len(first) == len("Mar"), first[1] == '/', first[0] == '<':
		return true
	case len(rest) > 2 && isLogcatLetter(rune(rest[0])) && rest[1] < 'A', strings.Contains(header, "] PHP "), strings.Contains(header, " [System] "):
		return true
	}
	return strings.Contains(header, "fail: ") || strings.HasSuffix(first, "]") || first[len(first)-2] == ':' ||
		(len(first) == len("2026-03-02") && strings.ContainsFunc(header[:min(len(header), 48)], isLogcatLetter))
}

func isLogcatLetter(r rune) bool { return strings.ContainsRune("VDIWEFA", r) }

func levelBySign(header string) string {
	if !mayBeSigned(header) {
		return ""
	}
	found := signedHeader.FindStringSubmatch(header)
	if found == nil {
		return ""
	}
	return levelOfSign(strings.Join(found[1:], ""))
}

func levelOfSign(sign string) string {
	rank := slices.IndexFunc(signs, func(own []string) bool { return slices.Contains(own, sign) })
	if rank < 0 {
		return ""
	}
	return levels[rank]
}
