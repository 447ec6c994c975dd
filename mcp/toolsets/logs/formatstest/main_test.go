// Package formatstest gives the tools that read logs the lines of many loggers, bare and wrapped.
package formatstest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
)

var suite = backends.New(backends.Config{
	Needs: []backends.Kind{backends.Loki},
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		var streams []demo.Stream
		all := services()
		all[disguised] = disguisedLines()
		for service, lines := range all {
			stream := demo.Stream{Labels: map[string]string{"service_name": service}}
			for i, one := range lines {
				stream.Entries = append(stream.Entries, demo.Entry{Time: timeOf(now, i), Line: one.text})
			}
			streams = append(streams, stream)
		}
		return w.Loki.Push(ctx, slices.Concat(streams, bulk(now), overMidnight(now), storedIDs(now), incidents(now)))
	},
})

func TestMain(m *testing.M) { os.Exit(suite.Run(func() int { return testenv.Run(m.Run) })) }

func timeOf(now time.Time, index int) time.Time {
	return now.Add(time.Duration(index)*time.Second - 10*time.Minute + time.Millisecond).UTC()
}

// A line is one as Loki stores it, with what its writer meant.
type line struct{ text, level, message, trace string }

func (f format) write(level, message string) (made line, hasLevel bool) {
	word := map[string]string{"info": f.info, "warn": f.warn, "error": f.error}[level]
	made = line{level: level, message: message}
	made.text = strings.NewReplacer("LEVEL", word, "TEXT", message, "TRACE", traceID, "SPAN", spanID).Replace(f.layout)
	switch {
	case strings.Contains(made.text, traceID[8:]):
		made.trace = traceID
	case strings.Contains(strings.ToLower(made.text), shortTrace):
		made.trace = strings.Repeat("0", 16) + shortTrace
	}
	return made, word != "" || level == "info"
}

// wrappers are the ways in which a line reaches Loki.
var wrappers = []func(text string) string{
	func(text string) string { return text },
	func(text string) string { return "2026-03-02T09:14:07.331924871Z stderr F " + text },
	func(text string) string {
		return `{"log":` + quote(text+"\n") + `,"stream":"stdout","time":"2026-03-02T09:14:07Z"}`
	},
	func(text string) string {
		return `{"container_id":"ab12","container_name":"ferry","source":"stdout","log":` + quote(text) + `,"ecs_cluster":"sea"}`
	},
	func(text string) string { // Fluent Bit, with no parser for the runtime's prefix
		return `{"log":` + quote("2026-03-02T09:14:07.331924871Z stdout F "+text) + `,"kubernetes":{"pod_name":"ferry-1"}}`
	},
	func(text string) string { // Vector
		return `{"label":{"level":"debug"},"message":` + quote(text) + `,"source_type":"docker_logs","stream":"stdout"}`
	},
	func(text string) string { // Fluent Bit's cri parser
		return `{"time":"2026-03-02T09:14:07Z","stream":"stderr","logtag":"F","message":` + quote(text) + `}`
	},
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// mixed is a service whose messages are full of words that look like levels.
const mixed = "mixed"

// services has a service for each format, with each level in each wrapper, and mixed.
func services() map[string][]line {
	all := map[string][]line{}
	add := func(service string, f format, level, message string, wrapper int) {
		made, hasLevel := f.write(level, message)
		// No shipper wraps what journald has wrapped.
		if hasLevel && (f.name != "journald" || wrapper == 0) {
			made.text = wrappers[wrapper](made.text)
			all[service] = append(all[service], made)
		}
	}
	levels := []string{"info", "warn", "error"}
	messages := []string{"ferry has left", "rope is fraying", "ramp would not lower"}
	for _, f := range formats() {
		for wrapper := range wrappers {
			for i, level := range levels {
				add(f.name, f, level, messages[i], wrapper)
			}
		}
	}
	random := rand.New(rand.NewPCG(15, 1))
	words := strings.Fields("error Error ERROR failed fail: warning WARN info no count is 0 E 3 50 fatal: alert level /error")
	for range 400 {
		message := "the last check said"
		for range random.IntN(5) {
			message += fmt.Sprint(" ", words[random.IntN(len(words))])
		}
		add(mixed, formats()[random.IntN(len(formats()))], levels[random.IntN(3)], message, random.IntN(len(wrappers)))
	}
	return all
}
