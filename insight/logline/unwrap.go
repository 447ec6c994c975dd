package logline

import (
	"slices"
	"strings"

	"example.com/spanglass/internal/logdata"
)

// criPrefix is what a container runtime puts before a line: its time, its stream, and whether it is whole.
const criPrefix = `\d{4}-\S+ std(?:out|err) [FP] `

// wrapperKeys hold the program's line in the JSON of Docker, FireLens and Fluent Bit, and of journald.
const wrapperKeys = "log|MESSAGE"

// messageMarks are keys of the JSON of Vector and of Fluent Bit's cri parser, which keep the line under message.
var messageMarks = []string{"source_type", "logtag"}

// written is a line as its program wrote it.
type written struct {
	text string
	body logdata.Body
	// wrapper has the fields of the JSON that a shipper put around it, if one did. key is the one that held it.
	wrapper []logdata.Field
	key     string
}

// unwrap takes off what a runtime or a shipper put around a line. The connector has taken out its colour codes.
func unwrap(e logdata.Entry, body logdata.Body) written {
	own := written{text: e.Line, body: body}
	if rest, had := cutCRIPrefix(own.text); had {
		own = written{text: rest, body: logdata.Entry{Line: rest}.Body()}
	}
	if own.body.Parser != "json" {
		return own
	}
	for _, field := range own.body.Fields {
		if field.Name == "log" || field.Name == "MESSAGE" || (field.Name == "message" && wrapsMessage(own.body.Fields)) {
			text, _ := cutCRIPrefix(field.Value) // a shipper that does not know the runtime leaves it on
			return written{text: text, body: logdata.Entry{Line: text}.Body(), wrapper: own.body.Fields, key: field.Name}
		}
	}
	return own
}

func wrapsMessage(fields []logdata.Field) bool {
	return slices.ContainsFunc(fields, func(field logdata.Field) bool { return slices.Contains(messageMarks, field.Name) })
}

func cutCRIPrefix(line string) (rest string, had bool) {
	stamp, rest, _ := strings.Cut(line, " ")
	if len(stamp) < len("2026-") || stamp[4] != '-' || !isDigits(stamp[:4]) || !strings.HasPrefix(rest, "std") {
		return line, false
	}
	for _, tags := range []string{"stdout F ", "stderr F ", "stdout P ", "stderr P "} {
		if rest, had := strings.CutPrefix(rest, tags); had {
			return rest, true
		}
	}
	return line, false
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
