package logs

import (
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/logdata"
)

// Lines is the result of a tool that returns log lines. What lines share is written once.
type Lines struct {
	CommonLabels   fields           `json:"common_labels,omitempty" jsonschema:"Labels of every line"`
	CommonMetadata fields           `json:"common_metadata,omitempty" jsonschema:"Metadata of every line"`
	StreamMetadata []streamMetadata `json:"stream_metadata,omitempty" jsonschema:"Metadata of every line with these labels"`
	Lines          []line           `json:"lines,omitzero"`

	leastBytes int
}

type fields = map[string]string

type streamMetadata struct {
	Labels   fields `json:"labels"`
	Metadata fields `json:"metadata"`
}

type line struct {
	Time     time.Time `json:"time"`
	Level    string    `json:"level,omitempty" jsonschema:"trace, debug, info, warn, error or fatal, if the line states it"`
	Line     string    `json:"line"`
	TraceID  string    `json:"trace_id,omitempty"`
	Labels   fields    `json:"labels,omitzero"`
	Metadata fields    `json:"metadata,omitzero" jsonschema:"Structured metadata, and parsed fields that the line does not show"`
}

// A draft is a line before its fields are compared with those of the others.
type draft struct {
	line
	labels, metadata logdata.Fields
	cut              bool
	// stream is from streamNumbers.
	stream int
	// leastBytes leaves out its labels and metadata.
	leastBytes int
}

// newDraft cuts texts at most bytes, and leaves out the fields that say nothing beyond the line itself.
func newDraft(entry logdata.Entry, body logdata.Body, most int) draft {
	made := draft{labels: entry.Labels, metadata: make(logdata.Fields, 0, len(entry.Metadata))}
	clip := func(text string) string {
		clipped := brief.Clip(text, most)
		made.cut = made.cut || len(clipped) != len(text)
		return clipped
	}
	made.Time, made.Level, made.TraceID = entry.Time(), logline.Level(entry, body), logline.TraceID(entry, body)
	made.Line = clip(strings.TrimRight(entry.Line, "\n"))
	made.leastBytes = made.sizeWithoutFields()
	if len(entry.Metadata)+len(entry.Parsed) == 0 {
		return made
	}
	for _, field := range slices.Concat(entry.Metadata, notInBody(entry.Parsed, body)) {
		isRepeat := (made.Level != "" && logline.FieldLevel(field) == made.Level) || (made.TraceID != "" && logline.FieldTraceID(field) == made.TraceID)
		if !isBookkeeping(field) && !isRepeat {
			made.metadata = append(made.metadata, logdata.Field{Name: field.Name, Value: clip(field.Value)})
		}
	}
	slices.SortFunc(made.metadata, func(a, b logdata.Field) int { return strings.Compare(a.Name, b.Name) })
	return made
}

func isBookkeeping(field logdata.Field) bool {
	return field.Name == logdata.DetectedLevel || field.Name == "observed_timestamp"
}

// notInBody drops what a json or logfmt stage merely copied from the line.
func notInBody(parsed logdata.Fields, body logdata.Body) logdata.Fields {
	if len(parsed) == 0 || len(body.Fields) == 0 {
		return parsed
	}
	shown := make(map[logdata.Field]bool, len(body.Fields))
	for _, field := range body.Fields {
		shown[field] = true
	}
	return slices.DeleteFunc(slices.Clone(parsed), func(field logdata.Field) bool {
		return shown[field] || shown[logdata.Field{Name: strings.TrimSuffix(field.Name, "_extracted"), Value: field.Value}]
	})
}

// A stream is the drafts that have the same labels.
type stream struct {
	labels logdata.Fields
	// shared is the metadata that all its lines have.
	shared logdata.Fields
	lines  []int
}

// streamNumbers counts sets of labels from 0, in the order in which they are first seen.
type streamNumbers struct {
	byKey map[string]int
	key   []byte
}

func (s *streamNumbers) of(labels logdata.Fields) int {
	s.key = labels.AppendKey(s.key[:0])
	number, seen := s.byKey[string(s.key)]
	if !seen {
		number = len(s.byKey)
		s.byKey[string(s.key)] = number
	}
	return number
}

func groupByStream(drafts []draft) []*stream {
	var streams []*stream
	for i, draft := range drafts {
		at := draft.stream
		if at == len(streams) {
			streams = append(streams, &stream{labels: draft.labels, shared: slices.Clone(draft.metadata)})
		}
		streams[at].shared = intersect(streams[at].shared, draft.metadata)
		streams[at].lines = append(streams[at].lines, i)
	}
	return streams
}

// newLines writes each field at the widest level at which it holds: all lines, a stream, or one line.
func newLines(drafts []draft) Lines {
	streams := groupByStream(drafts)
	var labels, metadata logdata.Fields
	if len(drafts) > 1 {
		labels, metadata = slices.Clone(streams[0].labels), slices.Clone(streams[0].shared)
		for _, stream := range streams[1:] {
			labels, metadata = intersect(labels, stream.labels), intersect(metadata, stream.shared)
		}
	}
	result := Lines{CommonLabels: without(labels, nil), CommonMetadata: without(metadata, nil), Lines: make([]line, len(drafts))}
	result.leastBytes = memberSize("common_labels", result.CommonLabels) + memberSize("common_metadata", result.CommonMetadata)
	for _, stream := range streams {
		own := streamMetadata{Labels: without(stream.labels, labels), Metadata: without(stream.shared, metadata)}
		written := metadata
		if own.saves(len(stream.lines)) {
			result.StreamMetadata, written = append(result.StreamMetadata, own), stream.shared
			result.leastBytes += encodedSize(own.Labels) + encodedSize(own.Metadata)
		}
		result.leastBytes += len(stream.lines) * memberSize("labels", own.Labels)
		for _, i := range stream.lines {
			result.Lines[i] = drafts[i].line
			result.Lines[i].Labels, result.Lines[i].Metadata = own.Labels, without(drafts[i].metadata, written)
			result.leastBytes += drafts[i].leastBytes + memberSize("metadata", result.Lines[i].Metadata)
		}
	}
	return result
}

// saves reports whether writing the metadata once, with the labels, is shorter than writing it on each line.
func (s streamMetadata) saves(lines int) bool {
	const frame = len(`{"labels":{},"metadata":{}},`)
	return len(s.Labels) > 0 && (lines-1)*encodedSize(s.Metadata) > encodedSize(s.Labels)+frame
}

// intersect removes from kept, in place, what other lacks.
func intersect(kept, other logdata.Fields) logdata.Fields {
	return slices.DeleteFunc(kept, func(field logdata.Field) bool { return other.Get(field.Name) != field.Value })
}

// without leaves out empty values too, which LogQL takes for absent.
func without(all, written logdata.Fields) fields {
	var rest fields
	for _, field := range all {
		if written.Get(field.Name) != field.Value {
			if rest == nil {
				rest = fields{}
			}
			rest[field.Name] = field.Value
		}
	}
	return rest
}
